// The actions on offer for what is picked. The bar's buttons and the keys both come from these lists.

import { join, pickedEdge, pickedNode, scene } from "./canvas.js";
import * as editing from "./editing.js";

const MARKS = [
  ["treatment", "Treatment", "t", "The cause whose effect you want"],
  ["outcome", "Outcome", "o", "What it may change"],
  ["adjust", "Adjust", "a", "Use it as a control"],
  ["unobserved", "Unobserved", "u", "You have no data on it"],
  ["selected", "Selected", "s", "The rows were filtered on it"],
];

export const general = [
  { label: "+ Variable", key: "n", tip: "Or double-click the canvas", act: () => editing.addNode() },
  { label: "Tidy", key: "l", tip: "Lay the graph out automatically", act: editing.tidy },
];

function forNode(node) {
  const start = (link) => () => join({ from: node.name, link });
  const marks = MARKS.map(([role, label, key, tip]) => {
    return { label, key, tip, on: node.marks.includes(role), act: () => editing.toggle(role, node.name) };
  });
  return [
    marks,
    [
      { label: "→ Arrow", key: "c", tip: "Draw an arrow to what it causes", act: start(false) },
      {
        label: "↔ Hidden cause",
        key: "h",
        tip: "Join it to a variable with which it shares an unobserved cause",
        act: start(true),
      },
    ],
    [
      { label: "Rename", key: "Enter", tip: "Or double-click it", act: () => editing.rename(node) },
      { label: "Delete", key: "Delete", tip: "With its arrows", act: () => editing.deleteNode(node) },
    ],
  ];
}

function forEdge(edge) {
  const reverse = {
    label: "Reverse",
    key: "r",
    tip: "Turn the arrow round",
    act: () => editing.reverse(edge),
  };
  const remove = { label: "Delete", key: "Delete", tip: "Remove it", act: () => editing.deleteEdge(edge) };
  return [edge.link ? [remove] : [reverse, remove]];
}

/** Groups of actions, beside the general ones. */
export function offered() {
  if (scene.joining)
    return [[{ label: "Cancel", key: "Escape", tip: "Draw nothing", act: () => join(null) }]];
  if (pickedNode()) return forNode(pickedNode());
  return pickedEdge() ? forEdge(pickedEdge()) : [];
}

export const actionFor = (key) => [...offered().flat(), ...general].find((action) => action.key === key);
