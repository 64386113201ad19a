// Finding variables in a large graph: by name, from a name in the panel, and by dimming the rest.

import { show } from "./camera.js";
import { light, scene } from "./canvas.js";
import { $, pressed } from "./dom.js";

const box = $("find");

function found() {
  const wanted = box.value.trim().toLowerCase();
  return [...scene.nodes.values()]
    .filter(({ name, label }) => wanted && `${name} ${label ?? ""}`.toLowerCase().includes(wanted))
    .map(({ name }) => name);
}

export function startFinding() {
  box.focus();
  box.select();
}

export function toggleDimming() {
  $("dim").setAttribute("aria-pressed", !pressed($("dim")));
  $("canvas").classList.toggle("dimming", pressed($("dim")));
}

box.addEventListener("input", () => {
  const nodes = found();
  box.setAttribute("aria-invalid", Boolean(box.value.trim()) && !nodes.length);
  show(nodes);
  light({ nodes });
});
box.addEventListener("keydown", ({ key }) => key === "Enter" && found().length && $("canvas").focus());
box.addEventListener("blur", () => {
  box.value = "";
  box.removeAttribute("aria-invalid");
  light(null);
});
$("dim").addEventListener("click", toggleDimming);

for (const pane of ["panel", "estimate-pane"]) {
  $(pane).addEventListener("click", ({ target }) => {
    const name = target.closest("code:not(button *)")?.textContent;
    if (scene.nodes.has(name)) show([name]);
  });
}
