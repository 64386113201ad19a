// The text. A see-through textarea lies over a mirror, which has the line numbers, the colours and the marks.

import { columnNames, complete, nodeNames } from "./completing.js";
import { $, html, prose, refill, showEach } from "./dom.js";
import { sentence } from "./notices.js";
import { on, redo, state, type, undo } from "./store.js";

const area = $("text");
const mirror = $("text-mirror");
// For the eye only: the server alone reads the language.
const TOKENS =
  /(?<quoted>"(?:[^"\\]|\\.)*")|(?<comment>#.*)|(?<arrow><->|->|<-|--)|(?<keyword>^\s*\w+\s*:)|(?<setting>\[[^#]*\])/g;
const LONGEST_COLOURED = 2000;

function coloured(line) {
  if (line.length > LONGEST_COLOURED) return line;
  const parts = [];
  let done = 0;
  for (const match of line.matchAll(TOKENS)) {
    const [kind] = Object.entries(match.groups).find(([, text]) => text);
    parts.push(line.slice(done, match.index), html("span", { class: kind }, match[0]));
    done = match.index + match[0].length;
  }
  return [parts, line.slice(done)];
}

function marked(line, { column, length }) {
  const letters = [...line];
  const end = column - 1 + Math.max(length, 1);
  const [before, within, after] = [[0, column - 1], [column - 1, end], [end]].map((cut) =>
    letters.slice(...cut).join(""),
  );
  return [coloured(before), html("mark", {}, within), coloured(after)];
}

function findings() {
  if (state.answered !== state.work.text) return [];
  return (state.mistake ?? state.view).findings.filter(
    (finding) => finding.column && finding.severity !== "note",
  );
}

function paint() {
  const marks = new Map(
    findings()
      .reverse()
      .map((finding) => [finding.line, finding]),
  );
  const lines = state.work.text.split("\n").map((text, at) => ({ text, mark: marks.get(at + 1) }));
  showEach(mirror, lines, ({ text, mark }) =>
    mark ? html("div", { class: "flagged" }, marked(text, mark)) : html("div", {}, coloured(text)),
  );
}

/** Take the text from the store, and leave the caret at the end of what changed. */
function take(text) {
  const before = area.value;
  const most = Math.min(before.length, text.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === text[head]) head++;
  while (tail < most - head && before.at(-1 - tail) === text.at(-1 - tail)) tail++;
  area.value = text;
  if (document.activeElement === area) area.setSelectionRange(text.length - tail, text.length - tail);
}

function goTo({ line, column }) {
  const lines = area.value.split("\n");
  const at = [...lines.slice(0, line - 1), [...lines[line - 1]].slice(0, column - 1).join("")].join(
    "\n",
  ).length;
  area.focus({ preventScroll: true });
  area.setSelectionRange(at, at);
  mirror.children[line - 1].scrollIntoView({ block: "center" });
}

function showMistake() {
  const finding = state.mistake?.findings[0];
  const place =
    finding?.column &&
    html("button", { class: "link", onclick: () => goTo(finding) }, `Line ${finding.line}`);
  refill($("mistake"), finding && html("p", {}, place, place && " ", prose(sentence(finding))));
  area.setAttribute("aria-invalid", Boolean(finding));
}

/** Offer names for the word that ends at the caret, unless that is in a comment or in quotes. */
function offerNames() {
  const end = area.selectionEnd;
  const lines = area.value.slice(0, end).split("\n");
  const [line, word] = [
    lines.at(-1).replace(/"[^"]*"/g, ""),
    /[\p{L}\p{N}_.]{0,80}$/u.exec(lines.at(-1).slice(-80))[0],
  ];
  const place = mirror.children[lines.length - 1].getBoundingClientRect();
  // A half-typed word is a node too, until the next letter.
  const names = [...columnNames(), ...nodeNames().filter(({ name }) => !word.startsWith(name))];
  complete(area, word.length > 1 && !/[#"]/.test(line) ? word : "", names, place, ({ spelt }) => {
    area.setRangeText(spelt, end - word.length, end, "end");
    type(area.value);
  });
}

area.addEventListener("input", ({ inputType }) => {
  type(area.value, { pasted: inputType === "insertFromPaste" });
  if (inputType === "insertText") offerNames();
});
area.addEventListener("beforeinput", (event) => {
  const travel = { historyUndo: undo, historyRedo: redo }[event.inputType];
  if (!travel) return;
  event.preventDefault();
  travel();
});

on("work", () => {
  area.readOnly = false;
  if (area.value !== state.work.text) take(state.work.text);
  paint();
});
on("view", () => {
  paint();
  showMistake();
});
