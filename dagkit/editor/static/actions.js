// The actions on offer for what is picked. The bar's buttons and the keys both come from these lists.

import { join, pickedEdge, pickedNodes, scene } from "./canvas.js";
import * as editing from "./editing.js";

const MARKS = [
  ["treatment", "Treatment", "t", "The cause whose effect you want"],
  ["outcome", "Outcome", "o", "What it may change"],
  ["adjust", "Adjust", "a", "Use it as a control"],
  ["unobserved", "Unobserved", "u", "You have no data on it"],
  ["selected", "Selected", "s", "The rows were filtered on it"],
];
const JOINS = [
  ["->", "→ Arrow", "c", "Draw an arrow to what it causes"],
  ["<->", "↔ Hidden cause", "h", "Join it to a variable with which it shares an unobserved cause"],
  ["--", "— Either way", "w", "Join it to a variable that is its cause or its effect, you do not know which"],
];

export const general = [
  { label: "+ Variable", key: "n", tip: "Or double-click the canvas", act: () => editing.addNode() },
  { label: "Tidy", key: "l", tip: "Lay the graph out automatically", act: editing.tidy },
];

function forNodes(nodes) {
  const names = nodes.map((node) => node.name);
  const marks = MARKS.map(([role, label, key, tip]) => {
    const on = nodes.every((node) => node.marks.includes(role));
    return { label, key, tip, on, act: () => editing.toggle(role, names) };
  });
  const joins = JOINS.map(([sign, label, key, tip]) => {
    return { label, key, tip, act: () => join({ from: names, sign }) };
  });
  const both = {
    label: "⇉ Causes both",
    key: "b",
    tip: "It comes before the treatment, and may cause both the treatment and the outcome",
    act: () => editing.causeBoth(names),
  };
  const rename = {
    label: "Rename",
    key: "Enter",
    tip: "Or double-click it",
    act: () => editing.rename(nodes[0]),
  };
  const remove = {
    label: "Delete",
    key: "Delete",
    tip: "With its arrows",
    act: () => editing.deleteNodes(names),
  };
  return [marks, [...joins, both], nodes.length > 1 ? [remove] : [rename, remove]];
}

function forEdge(edge) {
  const { tail, head, sign } = edge;
  const turn = (label, key, tip, to) => ({
    label,
    key,
    tip,
    act: () => editing.turn(edge, { ...edge, ...to }),
  });
  const back = { tail: head, head: tail, sign: "->" };
  const turns = {
    "->": [
      turn("Reverse", "r", "Turn the arrow round", back),
      turn("— Either way", "w", "You do not know its direction", { sign: "--" }),
    ],
    "--": [
      turn(`→ ${head}`, "c", "Settle its direction", { sign: "->" }),
      turn(`→ ${tail}`, "r", "Settle its direction", back),
    ],
    "<->": [],
  };
  const remove = { label: "Delete", key: "Delete", tip: "Remove it", act: () => editing.deleteEdge(edge) };
  return [[...turns[sign], remove]];
}

/** Groups of actions, beside the general ones. */
export function offered() {
  if (scene.joining)
    return [[{ label: "Cancel", key: "Escape", tip: "Draw nothing", act: () => join(null) }]];
  if (pickedNodes().length) return forNodes(pickedNodes());
  return pickedEdge() ? forEdge(pickedEdge()) : [];
}

export const actionFor = (key) => [...offered().flat(), ...general].find((action) => action.key === key);
