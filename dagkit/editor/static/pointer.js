// The mouse, the pen and the finger on the canvas.

import { pan, pointAt, zoom } from "./camera.js";
import { draw, join, light, move, pick, scene, sketch } from "./canvas.js";
import { $ } from "./dom.js";
import { addNode, joinTo, place, rename } from "./editing.js";

const canvas = $("canvas");
const SLACK = 4; // pixels that a click may wander
const SNAP = 6; // a node this near to another's line or column falls in with it

let gesture = null;

function under({ clientX, clientY }) {
  const element = document.elementFromPoint(clientX, clientY);
  return {
    node: scene.nodes.get(element?.closest("[data-node]")?.dataset.node),
    edge: element?.closest("[data-edge]")?.dataset.edge,
    handle: Boolean(element?.closest(".handle")),
    inside: canvas.contains(element),
  };
}

function dragging({ name, x, y }, start) {
  const snapped = (axis, value) =>
    [...scene.nodes.values()].find((node) => node.name !== name && Math.abs(node[axis] - value) < SNAP)?.[
      axis
    ] ?? value;
  const to = (event) => {
    const point = pointAt(event);
    return { x: snapped("x", x + point.x - start.x), y: snapped("y", y + point.y - start.y) };
  };
  return {
    drag: (event) => move(name, to(event)),
    drop: (event) => {
      const point = to(event);
      place(name, () => point);
    },
  };
}

function finishJoining(event) {
  const { node, inside } = under(event);
  const { joining } = scene;
  if (!joining) return;
  if (node) return joinTo(node.name);
  join(null);
  if (inside) addNode(pointAt(event), joining);
}

function panning(start) {
  const drag = (event) => {
    const point = pointAt(event);
    pan(start.x - point.x, start.y - point.y);
  };
  return { drag, click: () => pick(null) };
}

function begin(event) {
  const { node, edge, handle } = under(event);
  if (scene.joining) return { click: finishJoining, drop: finishJoining };
  if (node && (handle || event.shiftKey)) {
    pick(node.name);
    // Only a drag draws an edge. A click just picks, so that two clicks never change the graph.
    const joining = { from: node.name, link: event.shiftKey };
    return { start: () => join(joining), drop: finishJoining };
  }
  if (!node && !edge) return panning(pointAt(event));
  pick(node?.name ?? edge);
  return node ? dragging(node, pointAt(event)) : {};
}

canvas.addEventListener("pointerdown", (event) => {
  if (event.button !== 0 || !event.isPrimary) return;
  light(null);
  gesture = { ...begin(event), x: event.clientX, y: event.clientY, moved: false };
});

addEventListener("pointermove", (event) => {
  if (!event.isPrimary) return;
  if (gesture && !gesture.moved && Math.hypot(event.clientX - gesture.x, event.clientY - gesture.y) > SLACK) {
    gesture.moved = true;
    gesture.start?.();
  }
  if (gesture?.moved) gesture.drag?.(event);
  if (scene.joining) sketch(under(event).node ?? pointAt(event));
});

addEventListener("pointerup", (event) => {
  const ended = gesture;
  gesture = null;
  (ended?.moved ? ended.drop : ended?.click)?.(event);
});

addEventListener("pointercancel", () => {
  gesture = null;
  join(null);
  draw();
});

canvas.addEventListener("dblclick", (event) => {
  const { node, edge, handle } = under(event);
  if (node && !handle) rename(node);
  else if (!node && !edge) addNode(pointAt(event));
});

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    // A pinch arrives as a wheel with Ctrl, in small steps.
    const steps = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
    zoom(Math.exp(-Math.max(Math.min(steps, 150), -150) / 600), pointAt(event));
  },
  { passive: false },
);
