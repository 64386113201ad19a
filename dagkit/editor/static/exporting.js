// Exports go through the browser's downloads, so the server writes no other file.

import { Refused, askForFile } from "./api.js";
import { dialog } from "./dialogs.js";
import { $, html } from "./dom.js";
import { simulated } from "./estimate.js";
import { toast } from "./notices.js";
import { inTurn, state, tell } from "./store.js";

const FORMATS = [
  ["svg", "svg", "SVG", "A picture for slides and the web"],
  ["png", "png", "PNG", "A picture for anywhere"],
  ["pdf", "pdf", "PDF", "A picture for print"],
  ["dagitty", "dagitty", "dagitty", "Text for dagitty and its R package"],
  ["tikz", "tex", "TikZ", "A picture for LaTeX"],
  ["dag", "dag", "Text", "A copy of the text as it stands"],
  ["report", "html", "Report", "The whole analysis, as one HTML file"],
];

function download(blob, ending) {
  const stem = $("file-name").textContent.replace(/\.[^.]*$/, "");
  const href = URL.createObjectURL(blob);
  html("a", { href, download: `${stem}.${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const downloadText = (text = state.work.text) => download(new Blob([text]), "dag");

export async function showExports() {
  const card = ([format, ending, title, words], close) => {
    const remark = format === "report" && simulated() ? "The whole analysis, on simulated rows" : words;
    const parts = [html("strong", {}, title), html("span", {}, remark)];
    return html("button", { class: "card", onclick: () => close({ format, ending }) }, parts);
  };
  const cards = (close) =>
    html(
      "div",
      { class: "cards" },
      FORMATS.map((format) => card(format, close)),
    );
  const { format, ending } = (await dialog("Export", cards)) ?? {};
  if (!format) return;
  const { text, places } = await inTurn(() => state.work);
  if (format === "dag") return downloadText();
  try {
    if (format === "report") toast("Writing the report…", { lasts: true });
    const route = format === "report" ? "report" : "export";
    const name = $("file-name").textContent;
    download(await askForFile(route, { text, places, format, name, simulated: simulated() }), ending);
    toast(null);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    tell("refused", error);
  }
}
