// The forms in which a learner answers, and the tutor's reply to each answer.

import { html, refill } from "../editor/dom.js";
import { fragment } from "./links.js";
import { recall, remember } from "./progress.js";
import { asker, chips, picture, reply } from "./tutor.js";

const check = () => html("button", { class: "primary" }, "Check");

// Each kind gives its elements, and functions to read and to set the answer.
const KINDS = {
  number() {
    const input = html("input", {
      type: "number",
      step: "any",
      required: "",
      "aria-label": "Your answer, in euros",
    });
    return {
      parts: ["€", input, check()],
      get: () => input.valueAsNumber,
      set: (value) => (input.value = value),
    };
  },

  choose({ options }, form) {
    const buttons = chips(options, (name) => {
      buttons.set([name]);
      form.requestSubmit();
    });
    return { parts: buttons.element, get: () => buttons.get()[0], set: (value) => buttons.set([value]) };
  },

  names({ options }) {
    const { element, get, set } = chips(options);
    return { parts: [element, check()], get, set };
  },

  shapes({ options, solution }) {
    const menu = (_, at) =>
      html(
        "select",
        { required: "", "aria-label": `Line ${at + 1}` },
        html("option", { value: "" }, `Line ${at + 1}`),
        options.map((option) => html("option", {}, option)),
      );
    const menus = solution.map(menu);
    const set = (values) => menus.forEach((each, at) => (each.value = values[at]));
    return { parts: [menus, check()], get: () => menus.map((each) => each.value), set };
  },

  graph({ start, options }, form) {
    const text = html("textarea", {
      rows: 8,
      spellcheck: "false",
      autocapitalize: "off",
      "aria-label": "Your graph",
    });
    const [drawing, mistake] = [html("div"), html("p", { class: "mistake" })];
    const link = html("a", { href: "index.html", target: "_blank" }, "Open in the editor");
    const show = (answer) => [refill(drawing, picture(answer.picture)), refill(mistake)];
    const draw = asker(drawing, "sketch", show, (why) => refill(mistake, why));
    async function set(value) {
      if (text.value !== value) text.value = value;
      remember(form.dataset.exercise, { answer: value });
      draw({ text: value });
      link.hash = await fragment(value).catch(() => "");
    }
    text.addEventListener("input", () => set(text.value));

    const ends =
      options &&
      chips(options, (name) => {
        const [cause] = ends.get().filter((other) => other !== name);
        if (!cause) return;
        ends.set([]);
        set(`${text.value.trimEnd()}\n${cause} -> ${name}\n`);
      });
    const tapping = ends && html("p", {}, "Type, or tap a cause and then its effect: ", ends.element);
    const parts = [tapping, html("div", { class: "sketch" }, text, drawing), mistake, check(), link];
    return { parts, get: () => text.value, set, start };
  },
};

/** Fill an exercise's form. `onProgress` is called when it has been answered or skipped. */
export function startExercise(form, onProgress) {
  const { exercise, kind } = form.dataset;
  const details = JSON.parse(form.dataset.details);
  const { parts, get, set, start } = KINDS[kind](details, form);
  const said = html("div", { class: "said", role: "status" });
  const link = (words, onclick) => html("button", { type: "button", class: "link", onclick }, words);

  function record(entry) {
    // What follows a drawing shows the right graph, so a wrong one does not let it out.
    skip.hidden ||= !(kind === "graph" && entry.verdict?.status === "wrong");
    remember(exercise, { ...entry, passed: skip.hidden });
    onProgress();
  }

  function showMe() {
    set(details.solution);
    form.requestSubmit();
  }

  function say(verdict) {
    const stuck = verdict.status === "wrong" && details.solution !== null;
    refill(said, reply(verdict, stuck && [" ", link("Show me", showMe)]), picture(verdict.picture));
  }

  function judged({ status, text, picture: svg }, { answer }) {
    // A graph that asks no question would come back just as the learner sees it already.
    say({ status, text, picture: kind === "graph" && status !== "noted" ? "" : svg });
    record({ answer, verdict: { status, text } });
  }

  const judge = asker(said, "check", judged, (why) => refill(said, html("p", { class: "mistake" }, why)));
  const skip = link("Skip", () => record({}));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!said.firstChild) refill(said, html("p", {}, "The tutor is working it out…"));
    judge({ exercise, answer: get() });
  });
  refill(form, html("div", { class: "inputs" }, parts, skip), said);

  const { answer = start, verdict, passed = false } = recall(exercise) ?? {};
  if (answer !== undefined) set(answer);
  if (verdict) say(verdict);
  skip.hidden = passed;
}
