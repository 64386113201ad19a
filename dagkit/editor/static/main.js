// Starts the page, and joins its buttons to what they do.

import { ask } from "./api.js";
import { showLoop } from "./canvas.js";
import { fit, zoom } from "./camera.js";
import { offerTables } from "./columns.js";
import { dialog } from "./dialogs.js";
import { open } from "./disk.js";
import { $ } from "./dom.js";
import { showGallery } from "./examples.js";
import { showExports } from "./exporting.js";
import { showHelp } from "./help.js";
import { banner, sentence, toast } from "./notices.js";
import { offerLessons } from "./panel.js";
import { asks, questions } from "./questions.js";
import { save } from "./saving.js";
import { on, redo, state, undo } from "./store.js";
import { noticeTable } from "./table.js";
import "./bar.js";
import "./estimate.js";
import "./keys.js";
import "./lists.js";
import "./pointer.js";
import "./text.js";

const BUTTONS = {
  undo,
  redo,
  save,
  examples: showGallery,
  "welcome-examples": showGallery,
  export: showExports,
  help: showHelp,
  "zoom-in": () => zoom(1.25),
  "zoom-out": () => zoom(0.8),
  "zoom-fit": () => fit({ whole: true }),
};

on("work", () => {
  $("undo").disabled = !state.past.length;
  $("redo").disabled = !state.future.length;
});

on("view", ({ converted }) => {
  if (converted)
    toast("The text is now in the .dag format, without its comments. Undo brings the original back.");
  else if ($("toast").querySelector(".bad")) toast(null);
});

on("refused", (refusal) => {
  if (asks(refusal)) return dialog("Questions about the table", (close) => questions(refusal, close));
  const [finding] = refusal.findings;
  const inText = finding.line && state.mistake?.message === finding.message;
  if (inText) return toast(`First fix line ${finding.line} of the text: ${finding.message}.`, { bad: true });
  if (finding.code !== "cycle" || !finding.path) return toast(sentence(finding), { bad: true });
  showLoop(finding);
  return toast(`Nothing can cause itself, and that arrow would close a loop: ${finding.path}.`, {
    bad: true,
  });
});

try {
  const session = await ask("session");
  offerTables(session);
  noticeTable(session.stored.table);
  offerLessons(session.lessons);
  await open(session);
  for (const [id, act] of Object.entries(BUTTONS)) $(id).addEventListener("click", () => act());
  if (document.activeElement === document.body) $("canvas").focus({ focusVisible: false });
} catch (error) {
  if (!error.findings) throw error;
  banner("trouble", sentence(error.findings[0]));
}
