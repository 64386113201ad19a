// Which part of the picture is in view.

import { scene } from "./canvas.js";
import { $ } from "./dom.js";
import { on, tell } from "./store.js";

const LIMITS = [0.08, 4];
const MARGIN = 10;

const camera = { x: 0, y: 0, scale: 1 }; // the point at the middle of the canvas
let byHand = false;
let size = { width: 0, height: 0 };

// Text on the canvas should grow with the text around it.
const usualScale = () => parseFloat(getComputedStyle(document.documentElement).fontSize) / 12;

function look(changes) {
  const { x, y, scale } = Object.assign(camera, changes);
  const shift = `${size.width / 2 - x * scale},${size.height / 2 - y * scale}`;
  $("world").setAttribute("transform", `translate(${shift}) scale(${scale})`);
  tell("camera");
}

export const middle = () => ({ x: camera.x, y: camera.y });

export function pointAt({ clientX, clientY }) {
  const { left, top } = $("canvas").getBoundingClientRect();
  return {
    x: camera.x + (clientX - left - size.width / 2) / camera.scale,
    y: camera.y + (clientY - top - size.height / 2) / camera.scale,
  };
}

/** Pixels from the canvas's top left corner. */
export const onScreen = ({ x, y }) => ({
  x: size.width / 2 + (x - camera.x) * camera.scale,
  y: size.height / 2 + (y - camera.y) * camera.scale,
});

export function inView({ x, y, width = 90, height = 46 }) {
  const fits = (offset, extent, room) => (Math.abs(offset) + extent / 2) * camera.scale <= room / 2;
  return fits(x - camera.x, width, size.width) && fits(y - camera.y, height, size.height);
}

export function reveal(node) {
  if (!inView(node)) look({ x: node.x, y: node.y });
}

export function pan(x, y) {
  byHand = true;
  look({ x: camera.x + x, y: camera.y + y });
}

export function zoom(factor, around = middle()) {
  const scale = Math.min(Math.max(camera.scale * factor, LIMITS[0]), LIMITS[1]);
  const keep = (axis) => around[axis] + ((camera[axis] - around[axis]) * camera.scale) / scale;
  byHand = true;
  look({ x: keep("x"), y: keep("y"), scale });
}

export function fit() {
  byHand = false;
  if (!scene.nodes.size) return look({ x: 0, y: 0, scale: 0.9 * usualScale() });
  const { x, y, width, height } = $("world").getBBox();
  const tools = $("tools").offsetHeight;
  const room = [(size.width - 2 * MARGIN) / width, (size.height - 2 * MARGIN - tools) / height];
  const scale = Math.max(Math.min(...room, 1.3 * usualScale()), LIMITS[0]);
  return look({ x: x + width / 2, y: y + height / 2 + tools / 2 / scale, scale });
}

function keepInView() {
  if (!byHand && ![...scene.nodes.values()].every(inView)) fit();
}

size = $("canvas").getBoundingClientRect();
new ResizeObserver(() => {
  const before = size;
  size = $("canvas").getBoundingClientRect();
  // A banner that comes or goes should not rescale the picture.
  if (!byHand && (size.width !== before.width || Math.abs(size.height - before.height) > 100)) fit();
  else look({});
  keepInView();
}).observe($("stage"));

on("view", ({ refit }) => (refit ? fit() : keepInView()));
