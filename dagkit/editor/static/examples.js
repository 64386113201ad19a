// Looking at another graph: one from the gallery, from a lesson or from the clipboard. One's own work waits.

import { ask } from "./api.js";
import { choose, dialog } from "./dialogs.js";
import { $, html, prose } from "./dom.js";
import { banner } from "./notices.js";
import { borrowedUnsaved, inTurn, on, put, state } from "./store.js";

async function mayLeave() {
  if (!borrowedUnsaved(state.work)) return true;
  const { kind } = state.work.borrowed;
  const words = `The ${kind} that you see is not saved. Leaving it discards it.`;
  return (await choose(`Leave this ${kind}?`, [words], ["Stay", "Leave it"])) === "Leave it";
}

async function borrow(kind, title, text) {
  await inTurn(async () => {
    if (!(await mayLeave())) return;
    const { base, branch, borrowed } = state.work;
    const own = borrowed?.own ?? state.work;
    await put({ text, places: {}, base, branch, borrowed: { kind, title, text, own } });
  });
  $("canvas").focus();
}

function back() {
  return inTurn(async () => {
    const { base, branch, borrowed } = state.work;
    if (borrowed && (await mayLeave())) await put({ ...borrowed.own, base, branch });
  });
}

function card({ name, title, text }, close) {
  const [heading, ...rest] = title.split(": ");
  const onclick = () => close({ title, text });
  const words = [html("strong", {}, prose(heading)), html("span", {}, prose(rest.join(": ") || name))];
  return html("button", { class: "card", "data-example": name, onclick }, words);
}

export async function showGallery() {
  const gallery = await inTurn(() => ask("gallery"));
  if (!gallery) return;
  const content = (close) => {
    const cards = gallery.graphs.map((graph) => card(graph, close));
    const oninput = ({ target }) =>
      gallery.graphs.forEach(({ name, title }, at) => {
        cards[at].hidden = !`${name} ${title}`.toLowerCase().includes(target.value.trim().toLowerCase());
      });
    const search = html("input", { type: "search", placeholder: "Search", "aria-label": "Search", oninput });
    return [search, html("div", { class: "cards" }, cards)];
  };
  const chosen = await dialog("Examples", content, { wide: true });
  if (chosen) borrow("example", chosen.title, chosen.text);
}

export async function showLesson(code) {
  const lesson = await inTurn(() => ask("lesson", { code }));
  if (!lesson) return;
  const wanted = await dialog(lesson.title, (close) => [
    lesson.paragraphs.map((paragraph) => html("p", {}, prose(paragraph))),
    html("pre", {}, lesson.graph),
    html("footer", {}, html("button", { onclick: () => close(true) }, "Open this graph")),
  ]);
  if (wanted) borrow("example", lesson.title, lesson.graph);
}

// Text pasted on the canvas is a whole graph.
document.addEventListener("paste", async (event) => {
  const text = event.clipboardData.getData("text/plain").replace(/\r\n?/g, "\n");
  if (event.target.closest("input, textarea, dialog") || !text.trim()) return;
  if (!(await inTurn(() => ask("view", { text })))) return;
  if (state.work.text.trim()) borrow("pasted graph", "It was pasted from the clipboard.", text);
  else inTurn(() => put({ ...state.work, text }));
});

on("work", () => {
  const { borrowed } = state.work;
  banner("borrowed", borrowed && `Looking at another graph. ${borrowed.title}`, { "Back to my graph": back });
});
