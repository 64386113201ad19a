// Folding the panes away, to give the picture their room.

import { $, pressed } from "./dom.js";
import { tell } from "./store.js";

const PANES = { table: "table-pane", text: "text-pane", estimate: "estimate-pane", verdict: "panel" };
const NAMES = Object.keys(PANES);

let beforeFolding = NAMES;

export const shown = (name) => pressed($(`show-${name}`));

function showJust(names) {
  for (const name of NAMES) {
    $(`show-${name}`).setAttribute("aria-pressed", names.includes(name));
    $(PANES[name]).hidden = !names.includes(name);
  }
  tell("panes");
}

/** Fold every pane away, or bring back those that were open. */
export function foldAll() {
  const open = NAMES.filter(shown);
  showJust(open.length ? [] : beforeFolding);
  if (open.length) beforeFolding = open;
}

for (const name of NAMES) {
  $(`show-${name}`).addEventListener("click", () =>
    showJust(NAMES.filter((each) => shown(each) !== (each === name))),
  );
}
$("fold").addEventListener("click", foldAll);
