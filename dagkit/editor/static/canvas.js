// The picture on the canvas, and what is picked, lit or being joined in it.

import { $, refill, showEach, svg } from "./dom.js";
import { curveBetween, side } from "./geometry.js";
import { edgeShape, nodeShape, strand } from "./shapes.js";
import { on, state, tell } from "./store.js";

const SKETCH = { colour: "currentColor", width: 2 };

export const scene = {
  nodes: new Map(), // by name; each has its `element`
  edges: new Map(), // by key
  picked: null, // a node's name, or an edge's key
  joining: null, // { from, link } while an arrow or a hidden cause is being drawn
};

// No name holds a control character, so no edge's key is a node's name.
export const edgeKey = (tail, head, link) => `${tail}\n${link ? "<->" : "->"}\n${head}`;
export const pickedNode = () => scene.nodes.get(scene.picked);
export const pickedEdge = () => scene.edges.get(scene.picked);
export const edgesOf = (name) =>
  [...scene.edges.values()].filter((edge) => edge.tail === name || edge.head === name);

function drawEdges() {
  const edges = [...scene.edges.values()];
  const end = (name) => {
    const { x, y, width, height, boxed, selected } = scene.nodes.get(name);
    return { name, x, y, width, height, boxed, selected };
  };
  const looks = edges.map(({ key, tail, head, link, states, bend }) => {
    return { key, link, states, bend, tail: end(tail), head: end(head) };
  });
  const elements = showEach($("edges"), looks, (look) => edgeShape(look, state.view.strokes));
  edges.forEach((edge, at) => (edge.element = elements[at]));
}

function put({ element, x, y }) {
  const transform = `translate(${x},${y})`;
  if (element.getAttribute("transform") !== transform) element.setAttribute("transform", transform);
}

export function draw() {
  if (!state.view) return;
  const { nodes, edges, strokes } = state.view;
  const elements = showEach(
    $("nodes"),
    nodes.map(({ x, y, ...look }) => look),
    nodeShape,
  );
  scene.nodes = new Map(nodes.map((node, at) => [node.name, { ...node, element: elements[at] }]));
  scene.nodes.forEach(put);
  // Plain edges go underneath those that carry a meaning.
  const layered = edges.toSorted((a, b) => strokes[a.states[0]].width - strokes[b.states[0]].width);
  const keyed = layered.map((edge) => ({ ...edge, key: edgeKey(edge.tail, edge.head, edge.link) }));
  scene.edges = new Map(keyed.map((edge) => [edge.key, edge]));
  drawEdges();
  if (scene.joining && !scene.nodes.has(scene.joining.from)) join(null);
  light(null);
  pick(scene.picked);
}

export function move(name, { x, y }) {
  if (!scene.nodes.has(name)) return;
  put(Object.assign(scene.nodes.get(name), { x, y }));
  drawEdges();
}

export function pick(key) {
  const before = $("canvas").querySelector(".picked");
  before?.classList.remove("picked");
  before?.removeAttribute("id");
  const element = (scene.nodes.get(key) ?? scene.edges.get(key))?.element;
  scene.picked = element ? key : null;
  element?.classList.add("picked");
  element?.setAttribute("id", "picked");
  if (element) $("canvas").setAttribute("aria-activedescendant", "picked");
  else $("canvas").removeAttribute("aria-activedescendant");
  sketch(pickedNode());
  tell("pick");
}

export function join(joining) {
  scene.joining = joining;
  $("canvas").classList.toggle("joining", Boolean(joining));
  sketch(null);
  tell("pick");
}

/** The edge being drawn, as far as a node or a point. */
export function sketch(to) {
  const from = scene.nodes.get(scene.joining?.from);
  const link = scene.joining?.link;
  refill(
    $("sketch"),
    from && to && to !== from && strand(curveBetween(from, to, link ? -30 : 0), SKETCH, link),
  );
}

/** Bring out a path and some nodes, and fade the rest. With null, bring everything back. */
export function light(what) {
  const { trail = [], nodes = [], path = "" } = what ?? {};
  const lit = new Set([...trail, ...nodes]);
  // Two nodes may have both an arrow and a hidden cause between them, and the path's signs tell which it takes.
  const signs = (path ?? "").replace(/"(?:[^"\\]|\\.)*"/g, "").match(/<->|->|<-/g) ?? [];
  trail.slice(1).forEach((b, at) => {
    const link = signs[at] === "<->";
    lit.add(edgeKey(trail[at], b, link)).add(edgeKey(b, trail[at], link));
  });
  for (const [key, { element }] of [...scene.nodes, ...scene.edges])
    element.classList.toggle("lit", lit.has(key));
  $("canvas").classList.toggle(
    "lighting",
    [...lit].some((key) => scene.nodes.has(key)),
  );
  sketch(null);
}

/** A refused loop: the path that exists, and the arrow that would close it. */
export function showLoop(finding) {
  light(finding);
  const steps = finding.trail.slice(1).map((head, at) => [finding.trail[at], head]);
  const closing = steps.filter(
    ([tail, head]) => tail !== head && !scene.edges.has(edgeKey(tail, head, false)),
  );
  const ends = closing
    .map((step) => step.map((name) => scene.nodes.get(name)))
    .filter((pair) => pair.every(Boolean));
  const stroke = { ...SKETCH, width: 2.5, mark: "bar" };
  const around = finding.trail.map((name) => scene.nodes.get(name)).filter(Boolean);
  const arrow = ([a, b]) => strand(curveBetween(a, b, -36 * side(a, b, around)), stroke);
  refill(
    $("sketch"),
    ends.map((pair) => svg("g", { class: "refused" }, arrow(pair))),
  );
}

on("view", () => {
  draw();
  if (state.mistake?.findings[0].code === "cycle") showLoop(state.mistake.findings[0]);
});
