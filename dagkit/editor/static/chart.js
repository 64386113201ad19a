// Estimates on one axis. The marks stay on the page from one answer to the next, so that they are seen to move.

import { $, html, prose, refill } from "./dom.js";
import { sentence } from "./notices.js";

const rows = new Map();
let axis = { world: null, low: 0, high: 0 };

/** Within one world the axis only grows, so that what moves is the estimate. */
function stretch(figures, world) {
  const values = figures.flatMap(({ at, low, high }) => [at, low, high]).filter(Number.isFinite);
  const kept = axis.world === world ? [axis.low, axis.high] : [0];
  axis = { world, low: Math.min(...values, ...kept), high: Math.max(...values, ...kept) };
}

const share = (value) => 5 + (90 * (value - axis.low)) / (axis.high - axis.low || 1);

function rowFor(key) {
  if (!rows.has(key)) {
    const part = (name) => html("span", { class: name });
    const track = html(
      "span",
      { class: "track", "aria-hidden": true },
      ["zero", "truth", "interval", "dot"].map(part),
    );
    const parts = [part("title"), track, part("figure"), part("range"), part("badge")];
    rows.set(key, html("div", { "data-row": key }, parts));
  }
  return rows.get(key);
}

function showRow(figure, truth) {
  const { key, title, valid, at, low, high, text, interval, remark, obstacle } = figure;
  const row = rowFor(key);
  const part = (name) => row.querySelector(`.${name}`);
  const tone = key === "truth" ? "true" : valid ? "valid" : "biased";
  row.className = `estimate ${tone}${text ? "" : " missing"}`;
  row.title = [interval && `95% interval: ${interval}`, remark?.replaceAll("`", "")]
    .filter(Boolean)
    .join("\n");
  refill(part("title"), title, figure.group && html("small", {}, prose(figure.group)));
  refill(
    part("figure"),
    text ? text.replace("-", "−") : prose(sentence({ message: `no estimate: ${obstacle}` })),
  );
  refill(part("range"), interval?.replaceAll("-", "−"));
  refill(part("badge"), text && key !== "truth" && tone);
  part("zero").style.left = `${share(0)}%`;
  part("truth").hidden = !truth;
  if (truth) part("truth").style.left = `${share(truth.at)}%`;
  if (text) {
    const [left, right] = [low === null ? 0 : share(low ?? at), high === null ? 100 : share(high ?? at)];
    part("dot").style.left = `${share(at)}%`;
    Object.assign(part("interval").style, { left: `${left}%`, width: `${right - left}%` });
  }
  return row;
}

export function chart(answer, world) {
  const truth = answer?.truth && { key: "truth", title: "The truth", ...answer.truth };
  const figures = [...(answer?.rows ?? []), truth].filter(Boolean);
  stretch(figures, world);
  const shown = figures.map((figure) => showRow(figure, truth));
  const present = [...$("chart").children];
  if (shown.length !== present.length || shown.some((row, at) => row !== present[at]))
    refill($("chart"), shown);
}
