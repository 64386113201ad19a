// dagkit's own Python, under Pyodide. Each message is one call, and gets one reply.

import contents from "../runtime/contents.js";
import { loadPyodide } from "../runtime/pyodide.js";

const PYTHONPATH = "/packages";

const address = (name) => new URL(`../runtime/${name}`, import.meta.url).href;
const download = fetch.bind(self);

class Unreachable extends Error {}

async function unpacked(name) {
  try {
    const { body } = await download(address(`${name}.bin`));
    return await new Response(body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  } catch {
    throw new Unreachable(name);
  }
}

const script = async (name) =>
  import(URL.createObjectURL(new Blob([await unpacked(name)], { type: "text/javascript" })));

async function start() {
  const [wasm, stdlib, dagkit, engine, viz] = await Promise.all([
    ...["python", "stdlib", "dagkit"].map(unpacked),
    ...["emscripten", "graphviz"].map(script),
  ]);
  // Pyodide would wait for ever on a module that the browser cannot compile.
  if (!WebAssembly.validate(wasm)) throw new Error("this browser's WebAssembly is too old");
  // Pyodide fetches these two files by name. It gets the unpacked ones, and can ask for nothing else.
  const files = { "pyodide.asm.wasm": wasm, "python_stdlib.zip": stdlib };
  self.fetch = async (url) =>
    new Response(files[String(url).split("/").pop()], { headers: { "Content-Type": "application/wasm" } });
  const [pyodide, graphviz] = await Promise.all([
    loadPyodide({
      indexURL: address(""),
      createPyodideModule: engine.default,
      lockFileContents: contents.lock,
      env: { PYTHONPATH, OMP_NUM_THREADS: "1" },
    }),
    viz.instance(),
  ]);
  function install(archive) {
    pyodide.unpackArchive(archive, "zip", { extractDir: PYTHONPATH });
    pyodide.pyimport("importlib").invalidate_caches();
  }
  install(dagkit);
  const calls = pyodide.pyimport("web.browser.calls");
  calls.draw_with((dot, engine, format) => graphviz.render(dot, { engine, format }).output ?? "");
  return { reply: calls.reply, install };
}

const started = start();
const libraries = new Map();

/** A library is fetched when Python first misses it, and the call is then made again. */
async function answer(name, body) {
  const { reply, install } = await started;
  for (const fetched = new Set(); ;) {
    const found = JSON.parse(reply(name, JSON.stringify(body)));
    const { missing } = found;
    if (!contents.libraries.includes(missing) || fetched.has(missing)) return found;
    if (!libraries.has(missing)) libraries.set(missing, unpacked(missing).then(install));
    await libraries.get(missing).catch((error) => {
      libraries.delete(missing);
      throw error;
    });
    fetched.add(missing);
  }
}

const running = started.catch((error) => {
  console.error(error);
  postMessage({ stopped: error instanceof Unreachable ? "unreachable" : "unsupported" });
});

onmessage = async ({ data: { id, name, body } }) => {
  if (!(await running)) return;
  try {
    postMessage({ id, ...(await answer(name, body)) });
  } catch (error) {
    if (error instanceof Unreachable) return postMessage({ id, failed: "unreachable" });
    console.error(error);
    // Python outlives its own errors, which have a type. Any other, such as a lack of memory, ends it.
    postMessage(error.type ? { id, failed: "fault" } : { stopped: "fault" });
  }
};
