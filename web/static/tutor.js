// Asking Python for the course, and the pieces that exercises, labs and puzzles share.

import { html, prose } from "../editor/dom.js";
import { sentence } from "../editor/notices.js";
import { imageAddress } from "./pictures.js";
import { python } from "./python.js";

export const ask = python({ onStop: window.showTrouble });

export const picture = (svg) =>
  svg && html("figure", {}, html("img", { src: imageAddress(svg), alt: describe(svg) }));

const describe = (svg) =>
  new DOMParser().parseFromString(svg, "image/svg+xml").documentElement.getAttribute("aria-label");

/**
 * Gives a function that asks Python and shows the answer, with `part` marked as busy meanwhile. One question
 * is out at a time, and of those that come meanwhile only the last is asked. `fail` gets the words of a refusal.
 */
export function asker(part, name, show, fail) {
  let wanted;
  return async (body) => {
    const busy = wanted !== undefined;
    wanted = body;
    if (busy) return;
    part.setAttribute("aria-busy", true);
    for (let asked; asked !== wanted;) {
      asked = wanted;
      await ask(name, asked).then(
        (answer) => show(answer, asked),
        (refusal) => fail(prose(sentence(refusal.findings[0]))),
      );
    }
    wanted = undefined;
    part.removeAttribute("aria-busy");
  };
}

/** Buttons that stay pressed. Gives their element, and functions to read and to set what is pressed. */
export function chips(options, onChange = () => {}) {
  const get = () => options.filter((_, at) => buttons[at].getAttribute("aria-pressed") === "true");
  const set = (names) =>
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", names.includes(options[at])));
  const onclick = ({ target }) => {
    target.setAttribute("aria-pressed", target.getAttribute("aria-pressed") !== "true");
    onChange(target.textContent);
  };
  const buttons = options.map((name) =>
    html("button", { type: "button", "aria-pressed": false, onclick }, name),
  );
  return { element: html("span", { class: "chips" }, buttons), get, set };
}

const HEADINGS = { right: "✓ Right.", wrong: "✗ Not yet.", noted: "Noted.", waiting: "Your turn." };

export const reply = ({ status, text }, ...more) =>
  html("p", { class: `reply ${status}` }, html("strong", {}, HEADINGS[status]), " ", prose(text), ...more);
