// What the table has against the graph: the count in the verdict, and the repairs in the panel and on the canvas.

import { ask } from "./api.js";
import { scene } from "./canvas.js";
import { $, arrows, html, prose, refill, svg } from "./dom.js";
import { addEdges } from "./editing.js";
import { follow } from "./follow.js";
import { curveBetween, outline } from "./geometry.js";
import { sentence } from "./notices.js";
import { lighting } from "./panel.js";
import { asks, questions } from "./questions.js";
import { strand } from "./shapes.js";
import { current, on, state, tell } from "./store.js";
import { source, usesTable } from "./table.js";

const STROKE = { colour: "currentColor", width: 2 };

let latest = { about: null };

// An example's rows come from its graph as it was, so they can object only once that is changed.
const question = () =>
  usesTable() || state.work.borrowed?.name ? { meaning: state.view.meaning, ...source(), draw: 0 } : null;
const upToDate = () => current() && latest.about === JSON.stringify(question());

/** The table's tests of the graph as it stands; none until they have come. */
export const tests = () => (upToDate() && latest.tests) || [];

/** What may be said of an estimate that is valid by the graph. */
export function standingOfValid() {
  if (!upToDate()) return usesTable() ? "testing…" : "valid";
  if (latest.refusal) return "untested";
  if (!latest.count) return "valid";
  return latest.harmless ? "unaffected" : "in doubt";
}

const spelled = ({ tail, sign, head }) => arrows(`${tail} ${sign} ${head}`);

function repairRow(repair) {
  const { tail, sign, head, remark } = repair;
  return html(
    "li",
    lighting(`repair ${tail} ${head}`, { nodes: [tail, head] }),
    html("span", {}, prose(`\`${tail}\` ${sign} \`${head}\``), html("small", {}, prose(remark))),
    html("button", { "aria-label": `Add ${spelled(repair)}`, onclick: () => addEdges([repair]) }, "Add"),
  );
}

function repairShape(repair) {
  const [tail, head] = [repair.tail, repair.head].map((name) => scene.nodes.get(name));
  if (!tail || !head) return null;
  const curve = curveBetween(tail, head, tail.x < head.x ? -42 : 42);
  const title = svg("title", {}, `The data suggest ${spelled(repair)}. Click to add it.`);
  const plus = [svg("circle", { r: 10 }), svg("path", { d: "M-5,0H5M0,-5V5" })];
  const { line, middle } = outline(curve, 0, repair.sign);
  return svg(
    "g",
    { class: "repair", onclick: () => addEdges([repair]) },
    title,
    svg("path", { class: "halo", d: line }),
    strand(curve, STROKE, repair.sign),
    svg("g", { class: "accept", transform: middle.split(" ")[0] }, plus),
  );
}

const drawRepairs = () => refill($("repairs"), upToDate() && latest.repairs?.map(repairShape));

function show() {
  const { count, bearing, repairs = [], refusal } = latest;
  const all = html("button", { onclick: () => addEdges(repairs) }, "Add them all");
  refill(
    $("objections"),
    count && [
      html("h3", {}, prose(sentence({ message: count }))),
      html("p", {}, sentence({ message: bearing })),
      html("ul", { class: "rows" }, repairs.map(repairRow)),
      repairs.length > 1 && all,
    ],
  );
  const untested = refusal && !asks(refusal) && `The graph is not tested: ${refusal.findings[0].message}.`;
  refill($("test-questions"), asks(refusal) && questions(refusal), untested && prose(untested));
  drawRepairs();
  tell("tested");
}

const update = follow({
  parts: [$("objections"), $("test-questions")],
  pause: () => 150, // the estimate goes first
  question,
  send: (body) => ask("tests", body),
  show(answer, refusal) {
    latest = { ...answer, refusal, about: JSON.stringify(question()) };
    show();
  },
});
on("source", update);
on("drawn", drawRepairs);
