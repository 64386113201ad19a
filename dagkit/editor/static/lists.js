// The panel's longer lists, which follow the verdict: valid sets of controls, and testable implications.

import { ask } from "./api.js";
import { $, html, names, prose, refill } from "./dom.js";
import { adjustFor } from "./editing.js";
import { simulated } from "./estimate.js";
import { follow } from "./follow.js";
import { sentence } from "./notices.js";
import { lighting, list } from "./panel.js";
import { on, state } from "./store.js";

const KINDS = { optimal: "most precise", minimal: "minimal" };

let claims = [];
let tests = null; // what the table says of the claims, and the text that it is about

function set({ nodes, kinds }, at) {
  const { adjust } = state.view;
  const inUse = nodes.length === adjust.length && nodes.every((node) => adjust.includes(node));
  return html(
    "button",
    { class: "set", "aria-pressed": inUse, onclick: () => adjustFor(nodes), ...lighting(`set ${at}`, inUse ? null : { nodes }) },
    html("span", {}, nodes.length ? names(nodes) : "No controls", html("small", {}, kinds.map((kind) => KINDS[kind]).join(", "))),
    html("span", { class: "use" }, inUse ? "✓ In use" : "Use"),
  );
}

function claim({ x, y, given }, at) {
  const test = tests?.text === state.work.text && tests.found.find((each) => each.x === x && each.y === y);
  const said = test?.failed ? `✗ The table contradicts this: ${test.evidence}` : "✓ The table does not contradict this";
  const result = test && html("small", { class: test.failed ? "failed" : "passed", title: test.evidence }, said);
  const words = [names([x]), " is independent of ", names([y]), given.length > 0 && [" given ", names(given)]];
  return html("li", lighting(`claim ${at}`, { nodes: [x, y, ...given] }), html("span", {}, words, result));
}

const cut = (more, words) => more && html("p", { class: "none" }, prose(words));

function showClaims() {
  const none = "None: no data could contradict this graph in this way.";
  refill($("implications"), list(claims.map(claim), none), cut(claims.more, `These are the first ${claims.length}.`));
}

follow({
  parts: [$("sets"), $("implications")],
  question: () => ({ text: state.work.text }),
  send: (body) => ask("details", body),
  show(answer, refusal) {
    if (refusal) {
      for (const part of ["sets", "implications"]) refill($(part), cut(true, sentence(refusal.findings[0])));
      return;
    }
    const none = cut(!answer.sets.length, "No set of observed controls is enough.");
    refill($("sets"), answer.sets.map(set), none, cut(answer.more_sets, "There are more."));
    claims = Object.assign(answer.implications, { more: answer.more_implications });
    showClaims();
  },
});

const test = follow({
  parts: [],
  question: () => (simulated() ? null : { text: state.work.text }),
  send: async (body) => ({ text: body.text, found: (await ask("tests", body)).tests }),
  show(answer) {
    tests = answer;
    showClaims();
  },
});
on("source", test);
