// A node and an edge as SVG. Colours and words come from the server.

import { svg } from "./dom.js";
import { curveBetween, outline, reach } from "./geometry.js";

const LINE = 15;
const LACKING = "no such column";
const VERBS = { "->": "causes", "<->": "shares a hidden cause with", "--": "causes or is caused by" };

function rim(node, margin, attributes) {
  const [x, y] = reach(node).map((side) => side + margin);
  return node.boxed
    ? svg("rect", { x: -x, y: -y, width: 2 * x, height: 2 * y, rx: 3 + margin / 2, ...attributes })
    : svg("ellipse", { rx: x, ry: y, ...attributes });
}

export function body(node) {
  const stroke = { stroke: node.outline, "stroke-dasharray": node.hidden ? "5 3" : null };
  const width = !node.adjusted ? 1.1 : node.at_fault ? 3 : 1.8;
  return [
    node.selected && rim(node, 4, { ...stroke, fill: "white", "stroke-width": 1.1 }),
    rim(node, 0, { ...stroke, fill: node.fill, "stroke-width": width }),
  ];
}

export function nodeShape(node) {
  const top = (-LINE * (node.lines.length - 1)) / 2 + (node.note ? -1 : 4.5);
  const asked = node.marks.includes("treatment") || node.marks.includes("outcome");
  const words = { fill: node.text, stroke: node.fill, "font-weight": asked ? "bold" : null };
  const handle = svg(
    "g",
    { class: "handle", transform: `translate(${reach(node)[0] + 4},0)` },
    svg("title", {}, "Drag to what this causes. With Shift: a hidden common cause."),
    svg("circle", { r: 14, class: "target" }),
    svg("circle", { r: 8.5 }),
    svg("path", { d: "M-4,0H4M1,-3.2L4.2,0L1,3.2" }),
  );
  return svg(
    "g",
    {
      class: `node${node.at_fault ? " at-fault" : ""}${node.lacking ? " lacking" : ""}${node.note ? " noted" : ""}`,
      "data-node": node.name,
      role: "img",
      "aria-label": [
        ...new Set([node.name, ...node.roles, ...node.marks, ...(node.lacking ? [LACKING] : [])]),
      ].join(", "),
    },
    rim(node, node.selected ? 9 : 5, { class: "halo" }),
    body(node),
    svg(
      "g",
      { class: "name" },
      node.lines.map((line, at) => svg("text", { ...words, y: top + at * LINE }, line)),
    ),
    node.note &&
      svg("text", { class: "note", fill: node.text, y: top + LINE * node.lines.length - 2 }, node.note),
    node.lacking && svg("text", { class: "absent", y: reach(node)[1] + 13 }, LACKING),
    handle,
  );
}

export function strand(curve, { colour, width, mark }, sign = "->") {
  const { line, heads, middle } = outline(curve, width, sign);
  const stroke = { stroke: colour, "stroke-width": width };
  return [
    svg("path", { d: line, fill: "none", "stroke-dasharray": sign === "<->" ? "6 4" : null, ...stroke }),
    svg("path", { d: heads, fill: colour }),
    mark === "bar" && svg("path", { d: "M-2,-5.5v11M2,-5.5v11", transform: middle, ...stroke }),
    mark === "ring" &&
      svg("circle", { r: 4.3, fill: "white", transform: middle, stroke: colour, "stroke-width": 2 }),
  ];
}

/** An arrow that carries both the effect and bias has two strands, side by side. */
export function edgeShape({ key, tail, head, sign, states, bend }, strokes) {
  const curve = (shift) => curveBetween(tail, head, bend, shift);
  const shift = (at) => 8 * (at - (states.length - 1) / 2);
  const label = `${tail.name} ${VERBS[sign]} ${head.name}`;
  return svg(
    "g",
    { class: `edge ${states.join(" ")}`, "data-edge": key, role: "img", "aria-label": label },
    svg("path", { class: "halo", d: outline(curve(0), 0, sign).line }),
    states.map((name, at) => strand(curve(shift(at)), strokes[name], sign)),
  );
}
