// What the site adds to the editor: opening files, and links.

import { Refused, ask, fileName, stored } from "../editor/api.js";
import { dialog } from "../editor/dialogs.js";
import { openFile } from "../editor/disk.js";
import { $, html } from "../editor/dom.js";
import { banner, sentence } from "../editor/notices.js";
import { inTurn, on, state } from "../editor/store.js";
import settings from "../settings.js";
import { BadLink, fragment, textIn } from "./links.js";
import { keepOffline } from "./python.js";

const embedded = document.documentElement.className === "embedded";
let linked = null; // the text that the address holds

const open = (name, text) => openFile({ name: fileName(name), stored: stored(text) });

/** Do something that may be refused. Then a banner says what was not done, and why. */
async function trying(what, act) {
  try {
    banner("refused", null);
    await act();
  } catch (error) {
    if (!(error instanceof BadLink || error instanceof Refused)) throw error;
    const words = `${what}. ${sentence(error.findings?.[0] ?? error)}`;
    banner("refused", words, { Close: () => banner("refused", null) });
  }
}

const followLink = () =>
  trying("The link was not opened", async () => {
    const text = await textIn(location.hash);
    linked = null;
    if (text !== null && text !== state.work.text) await open("graph.dag", text);
    linked = text;
  });

const openChosen = (file) =>
  trying("The file was not opened", async () => {
    // One byte past the limit is enough for dagkit to refuse it.
    const content = [...new Uint8Array(await file.slice(0, settings.mostBytes + 1).arrayBuffer())];
    await open(file.name, await ask("read", { name: file.name, content }));
  });

function copyable(label, text) {
  const box = html("textarea", { readonly: "", rows: 3, "aria-label": label }, text);
  const copy = ({ target }) => {
    box.select();
    // The newer clipboard is withheld over plain HTTP.
    target.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  return html(
    "div",
    { class: "copyable" },
    html("h3", {}, label),
    box,
    html("button", { onclick: copy }, "Copy"),
  );
}

const share = () =>
  trying("There is no link", async () => {
    const held = await fragment(await inTurn(() => state.work.text));
    const [page, small] = ["index.html", "embed.html"].map((name) => new URL(name + held, location).href);
    const frame = html("iframe", { src: small, title: "Causal graph", width: 900, height: 620 });
    dialog("Share this graph", () => [
      html("p", {}, "The link holds the whole graph as it is now. Nothing is stored on a server."),
      copyable("Link", page),
      copyable("For a slide or a course page", frame.outerHTML),
    ]);
  });

function addFileActions() {
  const picker = html("input", { id: "picker", type: "file", hidden: "" });
  picker.addEventListener(
    "change",
    () => picker.files[0] && openChosen(picker.files[0]).then(() => (picker.value = "")),
  );
  $("export").before(
    picker,
    html("button", { id: "open", title: "Open a graph file", onclick: () => picker.click() }, "Open"),
    html("button", { id: "share", title: "Copy a link to this graph", onclick: share }, "Link"),
  );
  addEventListener(
    "dragover",
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    openChosen(event.dataTransfer.files[0]);
  });
  // An address that no longer holds the graph on screen must not be copied as if it did.
  on("work", () => {
    if (linked === null || state.work.text === linked) return;
    linked = null;
    history.replaceState(null, "", location.pathname);
  });
}

if (embedded) on("view", async () => ($("whole").hash = await fragment(state.work.text).catch(() => "")));
else addFileActions();

if (location.hash) $("starting").querySelector("img")?.remove(); // it shows another graph
if (state.answered === null) await new Promise((resolve) => on("view", resolve));
$("starting").remove();
addEventListener("hashchange", followLink);
await followLink();
if (!embedded) keepOffline();
