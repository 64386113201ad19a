// Questions about the table that only the user can answer. A button adds each answer to the text.

import { html, prose } from "./dom.js";
import { addStatement } from "./editing.js";
import { sentence } from "./notices.js";

export const asks = (refusal) => Boolean(refusal?.findings.some((finding) => finding.answers));

/** Every finding of a refusal. `answered` is called when an answer is chosen. */
export function questions({ findings }, answered = () => {}) {
  const button = (line) => {
    const onclick = () => {
      addStatement(line);
      answered();
    };
    return html("button", { title: "Add this line to the graph", onclick }, line);
  };
  return findings.map(({ code, message, help, answers = [] }) =>
    html(
      "article",
      { class: "question", "data-code": code },
      html("p", {}, prose(sentence({ message }))),
      help && html("p", { class: "none" }, prose(sentence({ message: help }))),
      answers.map(button),
    ),
  );
}
