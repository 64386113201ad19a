// Slower answers that follow the verdict. One request is out at a time, and an old answer is never shown as new.

import { Refused } from "./api.js";
import { current, on, state } from "./store.js";

/**
 * `question()` gives what the answer depends on, or null when there is nothing to ask. The text is added to it.
 * `show(answer, refusal)` gets what `send(body, stillWanted)` gave. Until then, `parts` are marked as busy.
 * `pause()` is how many milliseconds the text must rest before costly work starts.
 */
export function follow({ parts, question, send, show, pause = () => 0 }) {
  let shown;
  let running = false;
  const wanted = () => (current() ? JSON.stringify(question()) : undefined);
  const mark = () =>
    parts.forEach((part) => part.setAttribute("aria-busy", !current() || wanted() !== shown));

  async function update() {
    mark();
    if (running) return;
    running = true;
    try {
      // Let the verdict be painted before the server gets more to do.
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      for (let key = wanted(); key !== undefined && key !== shown; key = wanted()) {
        if (key !== "null") await new Promise((resolve) => setTimeout(resolve, pause()));
        if (key !== wanted()) continue;
        const body = JSON.parse(key);
        const [answer, refusal] = body
          ? await settled(send({ ...body, text: state.work.text }, () => key === wanted()))
          : [];
        if (key !== wanted() || answer?.overtaken) continue;
        shown = key;
        show(answer, refusal);
      }
    } finally {
      running = false;
      mark();
    }
  }

  on("work", mark);
  on("view", update);
  on("reconnected", () => {
    shown = undefined;
    if (state.view) update();
  });
  return update;
}

/** The answer, or else nothing and the refusal. */
export function settled(promise) {
  return promise.then(
    (answer) => [answer],
    (error) => (error instanceof Refused ? [undefined, error] : Promise.reject(error)),
  );
}
