// The panel's longer lists, which follow the verdict: valid sets of controls, and testable implications.

import { ask } from "./api.js";
import { $, html, names, prose, refill, showEach } from "./dom.js";
import { adjustFor } from "./editing.js";
import { simulated } from "./estimate.js";
import { follow } from "./follow.js";
import { sentence } from "./notices.js";
import { lighting } from "./panel.js";
import { asks, questions } from "./questions.js";
import { on, state } from "./store.js";

const KINDS = { optimal: "most precise", minimal: "minimal" };

let claims = [];
let tests = null; // what the table says of the claims, and the text that it is about

function set({ nodes, kinds, inUse }) {
  const attributes = { class: "set", "aria-pressed": inUse, onclick: () => adjustFor(nodes) };
  const kind = html("small", {}, kinds.map((each) => KINDS[each]).join(", "));
  return html(
    "button",
    { ...attributes, ...lighting(`set ${nodes}`, inUse ? null : { nodes }) },
    html("span", {}, nodes.length ? names(nodes) : "No controls", kind),
    html("span", { class: "use" }, inUse ? "✓ In use" : "Use"),
  );
}

function claim({ x, y, given, test }) {
  const said = test?.failed
    ? `✗ The table contradicts this: ${test.evidence}`
    : "✓ The table does not contradict this";
  const result =
    test && html("small", { class: test.failed ? "failed" : "passed", title: test.evidence }, said);
  const words = [
    names([x]),
    " is independent of ",
    names([y]),
    given.length > 0 && [" given ", names(given)],
  ];
  return html(
    "li",
    lighting(`claim ${x} ${y}`, { nodes: [x, y, ...given] }),
    html("span", {}, words, result),
  );
}

function showClaims() {
  const found = tests?.text === state.work.text ? tests.found : [];
  const tested = claims.map((each) => ({
    ...each,
    test: found.find(({ x, y }) => x === each.x && y === each.y),
  }));
  showEach($("implications"), tested, claim);
}

follow({
  parts: [$("sets"), $("implications")],
  question: () => ({ text: state.work.text }),
  send: (body) => ask("details", body),
  show(answer, refusal) {
    const { adjust } = state.view;
    const inUse = (nodes) => nodes.length === adjust.length && nodes.every((node) => adjust.includes(node));
    showEach($("sets"), answer?.sets.map((each) => ({ ...each, inUse: inUse(each.nodes) })) ?? [], set);
    claims = answer?.implications ?? [];
    showClaims();
    for (const part of ["sets", "implications"]) {
      $(part).hidden = Boolean(refusal);
      const note = refusal
        ? sentence(refusal.findings[0])
        : answer[`more_${part}`] && "There are more than these.";
      refill($(`${part}-note`), note && prose(note));
    }
  },
});

const test = follow({
  parts: [$("test-questions")],
  pause: () => 500,
  question: () => (simulated() ? null : { text: state.work.text }),
  send: async (body) => ({ text: body.text, found: (await ask("tests", body)).tests }),
  show(answer, refusal) {
    tests = answer;
    refill($("test-questions"), asks(refusal) && questions(refusal));
    showClaims();
  },
});
on("source", test);
