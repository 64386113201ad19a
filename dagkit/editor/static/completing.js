// Completing a name as it is typed, in the name box or in the text.

import { $, html, refill } from "./dom.js";
import { state } from "./store.js";
import { rows, usesTable } from "./table.js";

const MOST = 8;
const list = $("completions");

let open = null; // { field, choices, use, at }

/** The table's columns as `{ name, spelt, kind }`. */
export const columnNames = () => (usesTable() && rows.columns) || [];

export const nodeNames = () =>
  Object.entries(state.view?.spelt ?? {}).map(([name, spelt]) => ({ name, spelt }));

/** Offer the candidates that hold the typed letters, those that start with them first, below `rectangle`. */
export function complete(field, typed, candidates, rectangle, use) {
  const wanted = typed.toLowerCase();
  const start = ({ name }) => name.toLowerCase().indexOf(wanted);
  const choices = [...new Map(candidates.map((each) => [each.name, each])).values()]
    .filter((each) => wanted && start(each) >= 0 && each.name !== typed)
    .sort((a, b) => Math.sign(start(a)) - Math.sign(start(b)))
    .slice(0, MOST);
  open = choices.length ? { field, choices, use, at: -1 } : null;
  const { left, top, bottom } = rectangle;
  const above = bottom > 0.65 * innerHeight;
  Object.assign(list.style, {
    left: `${left}px`,
    top: `${above ? top : bottom}px`,
    translate: above ? "0 -100%" : "",
  });
  show();
}

function close() {
  open = null;
  show();
}

function take(at) {
  const { use, choices } = open;
  close();
  use(choices[at]);
}

function show() {
  const option = ({ name, kind }, at) => {
    const onpointerdown = (event) => {
      event.preventDefault(); // the field keeps the focus
      take(at);
    };
    const hint = at === Math.max(open.at, 0) && html("kbd", {}, "Tab");
    const attributes = { role: "option", "aria-selected": at === open.at, onpointerdown };
    return html("li", attributes, html("span", {}, name), html("small", {}, kind), hint);
  };
  list.hidden = !open;
  refill(list, open?.choices.map(option));
}

// Enter takes a choice only after an arrow key has picked it, so that what is typed in full stands.
function onKey(event) {
  if (open?.field !== event.target || event.isComposing) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    open.at = Math.min(Math.max(open.at + step, 0), open.choices.length - 1);
    show();
  } else if (event.key === "Tab" || (event.key === "Enter" && open.at >= 0)) take(Math.max(open.at, 0));
  else if (event.key === "Escape") close();
  else return close();
  event.preventDefault();
  return event.stopPropagation();
}

addEventListener("keydown", onKey, true);
for (const type of ["focusout", "pointerdown"]) addEventListener(type, close);
