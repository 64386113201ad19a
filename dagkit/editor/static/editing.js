// What can be done to the graph on the canvas. Each becomes an edit of the text.

import { ask } from "./api.js";
import { inView, middle, reveal } from "./camera.js";
import { draw, edgeKey, join, pick, scene } from "./canvas.js";
import { askName } from "./naming.js";
import { toast } from "./notices.js";
import { edit, state } from "./store.js";

const coming = new Set(); // the places of nodes that are named and not yet drawn
const run = (...edits) => edit(() => ({ edits }));
const whole = ({ x, y }) => [Math.round(x), Math.round(y)];
const edgeTo = (name, joining) =>
  joining ? [[joining.link ? "add_link" : "add_arrow", joining.from, name]] : [];

export const toggle = (role, name) => run(["toggle", role, name]);
export const adjustFor = (nodes) => run(["set_nodes", "adjust", nodes]);
export const addStatement = (line) => run(["add_statement", line]);
export const deleteNode = ({ name }) => run(["delete_node", name]);
export const deleteEdge = ({ tail, head, link }) => run([link ? "delete_link" : "delete_arrow", tail, head]);

export async function reverse({ tail, head }) {
  if (await run(["reverse_arrow", tail, head])) pick(edgeKey(head, tail, false));
}

/** Add a node, and with `joining` an edge to it. Once one is placed by hand, the text holds every place. */
export function addNode(point = freeSpot(), joining = null) {
  reveal(point);
  askName(point, "", async (name) => {
    coming.add(point);
    const added = await run(["place", {}], ["add_node", name, whole(point)], ...edgeTo(name, joining));
    coming.delete(point);
    if (added && !scene.joining) pick(name);
  });
}

/** The nearest place to the middle of the view that has room, in view if any is. */
function freeSpot() {
  const { x, y } = middle();
  const steps = [0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5, -6, 6, -7, 7, -8, 8];
  const spots = steps.flatMap((row) => steps.map((column) => ({ x: x + 170 * column, y: y + 95 * row })));
  const clear = (spot, node) =>
    Math.abs(spot.x - node.x) > (node.width ?? 90) / 2 + 70 || Math.abs(spot.y - node.y) > 70;
  const away = (spot) => (inView(spot) ? 0 : 1e6) + Math.hypot((spot.x - x) / 2, spot.y - y);
  const free = spots.filter((spot) =>
    [...scene.nodes.values(), ...coming].every((node) => clear(spot, node)),
  );
  return free.sort((a, b) => away(a) - away(b))[0] ?? { x, y };
}

/** Change the words that the picture shows. A node with a label keeps its name, and so its column. */
export function rename(node) {
  askName(node, node.label || node.name, async (words) => {
    if (node.label) run(["set_attribute", "label", { [node.name]: words }]);
    else if (await run(["rename_node", node.name, words])) pick(words);
  });
}

/** Finish the edge that is being drawn, at this node. */
export async function joinTo(name) {
  const { joining } = scene;
  join(null);
  if (joining.from === name || !(await run(...edgeTo(name, joining)))) return;
  if (joining.link) toast(`\`${joining.from}\` and \`${name}\` now share a hidden cause.`);
}

/** `where` gives the node's new place from its present one. */
export async function place(name, where) {
  const moved = await edit(({ places }) => {
    const [x, y] = places[name] ?? [0, 0];
    return { edits: [["place", { [name]: whole(where({ x, y })) }]] };
  });
  if (!moved) draw();
}

/** A graph that has no positions in its text gains none. */
export function tidy() {
  return edit(async ({ text }) => {
    const { places } = await ask("tidy", { text });
    return { places, edits: state.view.pinned ? [["place", places]] : [], refit: true };
  });
}
