// A fresh graph in which to choose the controls. The number is shown once the learner has chosen.

import { $, html, refill } from "../editor/dom.js";
import { startLab } from "./labs.js";
import { recall, remember } from "./progress.js";
import { asker, chips, picture, reply } from "./tutor.js";

const body = $("puzzle-body");
const score = () => ({ tried: 0, solved: 0, level: "easy", ...recall("puzzles") });

function showScore() {
  const { tried, solved } = score();
  $("score").textContent = tried ? `${solved} of ${tried} right at the first try` : "";
}

function pose({ text, picture: svg, options }) {
  const [choice, said, lab] = [chips(options), html("div", { class: "said", role: "status" }), html("div")];

  function judged(verdict, { held }) {
    const { tried, solved } = score();
    if (!lab.className)
      remember("puzzles", { tried: tried + 1, solved: solved + (verdict.status === "right") });
    showScore();
    refill(said, reply(verdict));
    lab.className = "lab";
    startLab(lab, "controls", { text, options, held });
  }

  const judge = asker(said, "solve", judged, (why) => refill(said, why));
  const check = html(
    "button",
    { class: "primary", onclick: () => judge({ text, held: choice.get() }) },
    "Check",
  );
  refill(
    body,
    picture(svg),
    html("div", { class: "exercise" }, html("div", { class: "inputs" }, choice.element, check), said),
    lab,
  );
}

const draw = asker(body, "puzzle", pose, (why) => refill(body, why));

function another(level) {
  remember("puzzles", { level });
  draw({ level, seed: Math.floor(Math.random() * 2 ** 32) });
}

for (const button of $("levels").querySelectorAll("button"))
  button.addEventListener("click", () => another(button.dataset.level));

export function startPuzzles() {
  showScore();
  if (!body.firstChild) another(score().level);
}
