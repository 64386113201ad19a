// Something to toggle or slide, and the estimates that move with it.

import { html, prose, refill } from "../editor/dom.js";
import { asker, chips, picture } from "./tutor.js";

/** Estimates with their intervals, beside one line. The marks glide, and the scale only ever grows. */
function chart() {
  const element = html("div", { class: "chart" });
  const line = html("span", { class: "line" }, html("span"));
  const parts = [];
  let [least, most] = [0, 0];

  function addRow() {
    const [title, bar, dot, figure] = ["title", "bar", "dot", "figure"].map((name) =>
      html("span", { class: name }),
    );
    const row = html("div", { class: "row" }, title, html("span", { class: "track" }, bar, dot), figure);
    element.append(row);
    return { row, title, bar, dot, figure };
  }

  function show({ rows, line: mark }) {
    const seen = [mark.at, ...rows.flatMap(({ at, low, high }) => [at, low ?? at, high ?? at])];
    [least, most] = [Math.min(least, ...seen), Math.max(most, ...seen)];
    const percent = (value) => 4 + (92 * (value - least)) / (most - least);
    if (!parts.length)
      element.append(html("div", { class: "row" }, html("span"), html("span", { class: "track" }, line)));
    line.style.left = `${percent(mark.at)}%`;
    line.firstChild.textContent = mark.text;
    rows.forEach(({ title, at, low, high, text, biased }, index) => {
      const part = (parts[index] ??= addRow());
      part.row.classList.toggle("biased", biased);
      [part.title.textContent, part.figure.textContent] = [title, text];
      part.dot.style.left = `${percent(at)}%`;
      part.bar.style.left = `${low === null ? 0 : percent(low)}%`;
      part.bar.style.right = `${high === null ? 0 : 100 - percent(high)}%`;
    });
  }
  return { element, show };
}

function slider([label, min, max, step, value], onChange) {
  const input = html("input", { type: "range", min, max, step, value });
  const shown = html("output", {}, value.toLocaleString("en"));
  input.addEventListener("input", () => {
    shown.textContent = input.valueAsNumber.toLocaleString("en");
    onChange();
  });
  return { element: html("label", { class: "slider" }, label, input, shown), get: () => input.valueAsNumber };
}

/** Fill a lab's element. It has a chip for each of the `options`, or else `sliders`. */
export function startLab(element, name, { text, options, held = [], sliders = [], verb = "Hold fixed" }) {
  const update = () =>
    refresh({ text, ...Object.fromEntries(inputs.map(([key, input]) => [key, input.get()])) });
  const inputs = sliders.map(([key, ...settings]) => [key, slider(settings, update)]);
  if (options) inputs.push(["held", chips(options, update)]);
  if (options) inputs.at(-1)[1].set(held);

  const [estimates, drawing, words] = [chart(), html("div"), html("p", {}, "Working it out…")];
  const results = html("div", { "aria-live": "polite" }, estimates.element, words);
  const show = (answer) => {
    estimates.element.hidden = false;
    estimates.show(answer);
    refill(words, prose(answer.words));
    refill(drawing, picture(answer.picture));
  };
  const refresh = asker(results, name, show, (why) => {
    estimates.element.hidden = true;
    refill(words, why);
  });
  const heading = html("strong", {}, options ? `Try it. ${verb}:` : "Try it.");
  refill(
    element,
    html(
      "div",
      { class: "inputs" },
      heading,
      inputs.map(([, input]) => input.element),
    ),
    results,
    drawing,
  );
  update();
}
