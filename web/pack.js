// Runs packing.py under Pyodide, on the folder that is named on the command line.

import { readFileSync } from "node:fs";
import { loadPyodide } from "pyodide";

const python = await loadPyodide({ env: { PYTHONDONTWRITEBYTECODE: "1", PYTHONNODEBUGRANGES: "1" } });
python.mountNodeFS("/stage", process.argv[2]);
try {
  python.runPython(readFileSync(new URL("packing.py", import.meta.url), "utf8"));
  python.runPython("pack(Path('/stage'))");
} catch (error) {
  console.error(error.message); // Node would print all of Pyodide's one long line with it
  process.exit(1);
}
