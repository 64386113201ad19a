// The course's page: one part at a time, and in it nothing past the first exercise that is still open.

import { $ } from "../editor/dom.js";
import { startExercise } from "./exercises.js";
import { startLab } from "./labs.js";
import { forgetAll, recall, remember } from "./progress.js";
import { startPuzzles } from "./puzzle.js";
import { keepOffline } from "./python.js";
import { ask } from "./tutor.js";

const parts = [...document.querySelectorAll("main > section")];
const linkTo = (part) => $("parts").querySelector(`[href="#${part.id}"]`);

function unfold(part) {
  for (const step of part.querySelectorAll(".step")) {
    step.hidden = false;
    for (const lab of step.querySelectorAll(".lab:empty"))
      startLab(lab, lab.dataset.lab, JSON.parse(lab.dataset.details));
    const form = step.querySelector("form");
    if (form && !form.firstChild) startExercise(form, () => [unfold(part), count(part)]);
    if (form && !recall(form.dataset.exercise)?.passed) break;
  }
}

function count(part) {
  const verdicts = [...part.querySelectorAll("form")].map((form) => recall(form.dataset.exercise)?.verdict);
  const done = verdicts.filter((verdict) => verdict && verdict.status !== "wrong").length;
  if (verdicts.length)
    linkTo(part).querySelector(".count").textContent = done
      ? `· ${done === verdicts.length ? "✓" : `${done} of ${verdicts.length}`}`
      : "";
}

function turn() {
  const named = (id) => parts.find((part) => part.id === id);
  const shown = named(location.hash.slice(1)) ?? named(recall("place")?.part) ?? parts[0];
  for (const part of parts) {
    part.hidden = part !== shown;
    linkTo(part).setAttribute("aria-current", part === shown);
  }
  remember("place", { part: shown.id });
  if (shown.id === "puzzle") startPuzzles();
  else unfold(shown);
  shown.querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
}

$("forget").addEventListener("click", () => {
  if (!confirm("Forget all your answers, and start the course again?")) return;
  forgetAll();
  location.replace(location.pathname);
});
addEventListener("hashchange", turn);
parts.forEach(count);
turn();

// Python starts while the learner reads.
ask("check", { exercise: "1.1", answer: 0 }).then(keepOffline, () => {});
