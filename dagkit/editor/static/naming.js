// The box in which a name is typed, on the canvas where the node stands.

import { onScreen } from "./camera.js";
import { columnNames, complete } from "./completing.js";
import { $ } from "./dom.js";
import { toast } from "./notices.js";
import { on, state } from "./store.js";

const box = $("namer");
let open = null;

export const naming = () => Boolean(open);

/**
 * Open the box. `use` gets the words typed, unless the box is left empty, unchanged or with Escape.
 * For a name, as against a label, `fault` says what is wrong with it, and the box then stays open.
 */
export function askName(point, value, fault, use) {
  finishNaming();
  open = { point, value, fault, use };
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
  if (!open) return undefined;
  const { value, fault, use } = open;
  const words = !cancel && box.value !== value && box.value.trim().normalize();
  const wrong = words && words !== value && fault?.(words);
  if (wrong) return toast(`${wrong} Type another name, or press Esc.`, { bad: true });
  open = null;
  if (document.activeElement === box) $("canvas").focus();
  box.hidden = true;
  return words && use(words);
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
box.addEventListener("input", () => {
  const unused = open?.fault
    ? columnNames().filter(({ name }) => !Object.hasOwn(state.view.columns, name))
    : [];
  complete(box, box.value.trim(), unused, box.getBoundingClientRect(), ({ name }) => {
    box.value = name;
    finishNaming();
  });
});
on("camera", position);
