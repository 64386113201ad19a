// The controls to toggle, and the estimate that moves with them.

import { ask } from "./api.js";
import { chart } from "./chart.js";
import { $, html, pressed, prose, refill, showEach } from "./dom.js";
import { toggle } from "./editing.js";
import { follow } from "./follow.js";
import { sentence } from "./notices.js";
import { asks, questions } from "./questions.js";
import { on, state, tell } from "./store.js";

let table = null;
let wantsSimulated = false;
let shape; // of the graph whose rows the server has at hand

// An example has other variables than the table has, so it is always simulated.
const example = () => state.work.borrowed?.kind === "example";
export const simulated = () => !table || wantsSimulated || example();

export function offerTable(name) {
  table = name;
  $("use-table").textContent = name;
}

function showControls() {
  const free = ({ marks }) => marks.includes("adjust") || !marks.some((mark) => mark !== "selected");
  const chip = ({ name, adjusted, wrong }) => {
    const attributes = {
      class: `chip${wrong ? " at-fault" : ""}`,
      "aria-pressed": adjusted,
      "data-key": name,
    };
    return html("button", { ...attributes, onclick: () => toggle("adjust", name) }, name);
  };
  const look = ({ name, adjusted, at_fault: atFault }) => ({ name, adjusted, wrong: adjusted && atFault });
  showEach($("controls"), state.view?.nodes.filter(free).map(look) ?? [], chip);
  showSources();
}

function showSources() {
  $("sources").hidden = !table || example();
  $("use-table").setAttribute("aria-pressed", !simulated());
  $("use-simulated").setAttribute("aria-pressed", simulated());
}

function show(answer, refusal) {
  const waiting =
    "Once a treatment and an outcome are marked, the estimate appears here and moves with the controls.";
  const asking = asks(refusal);
  refill(
    $("estimate-title"),
    prose(answer?.title ?? (asking ? "The estimate depends on your answers" : "Estimate")),
  );
  refill(
    $("estimate-message"),
    !answer && !asking && prose(refusal ? sentence(refusal.findings[0]) : waiting),
  );
  refill($("questions"), asking && questions(refusal));
  const notes = answer?.findings.map(({ message }) => [" ", prose(sentence({ message }))]);
  refill($("basis"), answer && prose(answer.basis), notes);
  shape = state.view.shape;
  chart(answer, `${shape} ${simulated()}`);
}

const update = follow({
  parts: [$("estimate")],
  question: () =>
    state.view.verdict && pressed($("show-estimate"))
      ? { text: state.work.text, simulated: simulated() }
      : null,
  send: (body) => ask("estimate", body),
  show,
  pause: () => (shape && shape !== state.view.shape ? 250 : 0),
});

for (const [id, wanted] of [
  ["use-table", false],
  ["use-simulated", true],
]) {
  $(id).addEventListener("click", () => {
    wantsSimulated = wanted;
    showSources();
    tell("source");
  });
}
on("view", showControls);
on("source", update);
on("panes", update);
