// The panel's longer lists, which follow the verdict: valid sets of controls, advice, and testable implications.

import { ask } from "./api.js";
import { $, arrows, html, names, prose, refill, showEach } from "./dom.js";
import { adjustFor } from "./editing.js";
import { follow } from "./follow.js";
import { sentence } from "./notices.js";
import { tests } from "./objections.js";
import { lighting } from "./panel.js";
import { on, state } from "./store.js";

const KINDS = { optimal: "most precise", minimal: "minimal" };

let claims = [];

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

function advice({ name, action, reason, ...traced }) {
  const attributes = {
    title: traced.path && arrows(traced.path),
    ...lighting(`role ${name}`, { ...traced, nodes: [name] }),
  };
  const words = html("span", {}, names([name]), html("small", {}, prose(reason)));
  return html("li", attributes, words, html("span", { class: "tag", "data-action": action }, action));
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
  const pair = ({ x, y }) => `${x}\n${y}`;
  const found = new Map(tests().map((test) => [pair(test), test]));
  // Those that fail come first, even from beyond the end of the list.
  const all = new Map(
    [...tests().filter((test) => test.failed), ...claims].map((each) => [pair(each), each]),
  );
  const tested = [...all].map(([key, { x, y, given }]) => ({ x, y, given, test: found.get(key) }));
  showEach($("implications"), tested, claim);
}

follow({
  parts: [$("sets"), $("roles"), $("implications")],
  question: () => ({ meaning: state.view.meaning }),
  send: (body) => ask("details", body),
  show(answer, refusal) {
    const { adjust } = state.view;
    const inUse = (nodes) => nodes.length === adjust.length && nodes.every((node) => adjust.includes(node));
    showEach($("sets"), answer?.sets.map((each) => ({ ...each, inUse: inUse(each.nodes) })) ?? [], set);
    showEach($("roles"), answer?.advice ?? [], advice);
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

on("tested", showClaims);
