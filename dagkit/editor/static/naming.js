// The box in which a name is typed, on the canvas where the node stands.

import { onScreen } from "./camera.js";
import { $ } from "./dom.js";
import { on } from "./store.js";

const box = $("namer");
let open = null;

export const naming = () => Boolean(open);

/** Open the box. `use` gets the words typed, unless the box is left empty, unchanged or with Escape. */
export function askName(point, value, use) {
  finishNaming();
  open = { point, value, use };
  Object.assign(box, { value, hidden: false });
  position();
  box.focus();
  box.select();
}

function position() {
  if (!open) return;
  const { x, y } = onScreen(open.point);
  Object.assign(box.style, { left: `${x}px`, top: `${y}px` });
}

export function finishNaming({ cancel = false } = {}) {
  if (!open) return;
  const { value, use } = open;
  open = null;
  if (document.activeElement === box) $("canvas").focus();
  box.hidden = true;
  if (!cancel && box.value.trim() && box.value !== value) use(box.value.trim().normalize());
}

/** Do what a key does in the box. The browser cannot, when the key was pressed before the box opened. */
export function typeInBox(key) {
  const { selectionStart: start, selectionEnd: end, value } = box;
  const [left, right] = start === end ? [Math.max(start - 1, 0), end + 1] : [start, end];
  const caret = { Home: 0, End: value.length, ArrowLeft: left, ArrowRight: right }[key];
  if (key.length === 1) box.setRangeText(key, start, end, "end");
  else if (key === "Backspace") box.setRangeText("", left, end, "end");
  else if (key === "Delete") box.setRangeText("", start, right, "end");
  else if (caret !== undefined) box.setSelectionRange(caret, caret);
  else if (key === "Enter" || key === "Escape") finishNaming({ cancel: key === "Escape" });
}

// On a switch to another window the box stays the active element, and stays open.
box.addEventListener("blur", () => document.activeElement === box || finishNaming());
box.addEventListener("keydown", (event) => {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  event.stopPropagation();
  typeInBox(event.key);
});
on("camera", position);
