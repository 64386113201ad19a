// The box in which a name is typed, on the canvas where the node stands.

import { onScreen } from "./camera.js";
import { $ } from "./dom.js";
import { on } from "./store.js";

const box = $("namer");
let open = null;

/** The words typed, or null when the box is left empty or with Escape. */
export function askName(point, value = "") {
  finish(null);
  return new Promise((resolve) => {
    open = { point, resolve };
    Object.assign(box, { value, hidden: false });
    position();
    box.focus();
    box.select();
  });
}

function position() {
  if (!open) return;
  const { x, y } = onScreen(open.point);
  Object.assign(box.style, { left: `${x}px`, top: `${y}px` });
}

function finish(value) {
  if (!open) return;
  const { resolve } = open;
  open = null;
  if (document.activeElement === box) $("canvas").focus();
  box.hidden = true;
  resolve(value?.trim().normalize() || null);
}

box.addEventListener("blur", () => finish(box.value));
box.addEventListener("keydown", (event) => {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  event.stopPropagation();
  finish(event.key === "Enter" ? box.value : null);
});
on("camera", position);
