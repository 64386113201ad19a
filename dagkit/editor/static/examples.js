// Looking at another graph: one from the gallery, from a lesson or from the clipboard. One's own work waits.

import { ask } from "./api.js";
import { choose, dialog } from "./dialogs.js";
import { $, html, prose } from "./dom.js";
import { banner } from "./notices.js";
import { exampleEdited, inTurn, on, replace, state } from "./store.js";

async function mayLeave() {
  if (!exampleEdited(state.work)) return true;
  const words = "You have changed this example, and the changes are not saved.";
  return (await choose("Leave this example?", [words], ["Stay", "Leave it"])) === "Leave it";
}

async function borrow(title, text) {
  if (!(await mayLeave())) return;
  await replace((work) => ({ text, places: {}, example: { title, text, own: work.example?.own ?? work } }));
  $("canvas").focus();
}

const back = async () => (await mayLeave()) && replace((work) => work.example?.own);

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
  if (chosen) borrow(chosen.title, chosen.text);
}

export async function showLesson(code) {
  const lesson = await inTurn(() => ask("lesson", { code }));
  if (!lesson) return;
  const wanted = await dialog(lesson.title, (close) => [
    lesson.paragraphs.map((paragraph) => html("p", {}, prose(paragraph))),
    html("pre", {}, lesson.graph),
    html("footer", {}, html("button", { onclick: () => close(true) }, "Open this graph")),
  ]);
  if (wanted) borrow(lesson.title, lesson.graph);
}

// Text pasted on the canvas is a whole graph.
document.addEventListener("paste", async (event) => {
  const text = event.clipboardData.getData("text/plain").replace(/\r\n?/g, "\n");
  if (event.target.closest("input, textarea, dialog") || !text.trim()) return;
  if (!(await inTurn(() => ask("view", { text })))) return;
  if (state.work.text.trim()) borrow("It was pasted from the clipboard.", text);
  else replace((work) => ({ ...work, text }));
});

on("work", () => {
  const { example } = state.work;
  banner(
    "example",
    example && `Looking at another graph. ${example.title}`,
    { "Back to my graph": back },
    { stays: true },
  );
});
