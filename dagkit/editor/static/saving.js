// The file on disk: opening it, saving it, and noticing when it changes.

import { Refused, ask } from "./api.js";
import { choose } from "./dialogs.js";
import { $ } from "./dom.js";
import { keep, takeUp } from "./drafts.js";
import { downloadText } from "./exporting.js";
import { banner, sentence, toast } from "./notices.js";
import { exampleEdited, inTurn, on, refresh, replace, state, tell } from "./store.js";

const WATCH_EVERY = 2000;

let name;
let base; // the file's text and version when the work last agreed with it; both null when there was no file
let saves = 0;
let stopped = false;
let kept = true; // whether the browser holds all that is unsaved

const own = (work) => work.example?.own ?? work;
const unsaved = (work) => own(work).text !== (base.text ?? "");
const dirty = (work) => unsaved(work) || exampleEdited(work);

export async function open(session) {
  name = session.name;
  base = { text: session.text, version: session.version };
  $("file-name").textContent = name;
  state.work = { text: base.text ?? "", places: {}, example: null };
  const draft = await takeUp(session.identity);
  if (draft && (draft.work.text !== base.text || draft.work.example)) {
    state.past = [state.work];
    ({ work: state.work, base } = draft);
    const time = new Date(draft.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    banner("restored", `Your unsaved work of ${time} is back.`, { "Keep it": null, "Discard it": discard });
  }
  on("work", show);
  tell("work");
  await inTurn(() => refresh({ refit: true }));
  notice(session);
  setInterval(() => document.hidden || watch(), WATCH_EVERY);
  addEventListener("focus", watch);
  addEventListener("beforeunload", (event) => kept || event.preventDefault());
}

function show() {
  const changed = dirty(state.work);
  const words = changed ? "Unsaved changes" : base.text === null ? "New file" : "Saved";
  $("file-state").textContent = state.work.example && !changed ? "" : words;
  $("file-state").classList.toggle("unsaved", changed);
  document.title = `${changed ? "• " : ""}${name} – dagkit`;
  kept = keep(changed ? { work: state.work, base } : null);
  banner("storage", kept ? null : "This browser cannot keep unsaved work. Save before you close the page.");
}

function load(stored) {
  return replace(() => {
    base = { text: stored.text, version: stored.version };
    banner("disk", null);
    return { text: stored.text ?? "", places: {}, example: null };
  });
}

const discard = () => inTurn(() => ask("stored")).then((stored) => stored && load(stored));

async function watch() {
  const before = saves;
  try {
    const stored = await ask("stored");
    banner("trouble", null);
    if (stopped) inTurn(refresh).then(() => tell("reconnected"));
    stopped = false;
    if (saves === before && saves % 2 === 0) notice(stored);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    stopped = error.unanswered;
    banner("trouble", sentence(error.findings[0]), { "Download a copy": downloadText }, { stays: true });
  }
}

function notice(stored) {
  if (stored.text !== null) banner("gone", null);
  if (stored.version === base.version) {
    banner("disk", null);
  } else if (stored.text === null || stored.text === own(state.work).text) {
    if (stored.text === null) banner("gone", `\`${name}\` is no longer on disk.`, { "Save it again": save });
    base = { text: stored.text, version: stored.version };
    show();
  } else if (dirty(state.work) || state.work.example) {
    const words = `\`${name}\` was changed elsewhere. Saving will ask before it replaces those changes.`;
    banner("disk", words, { "Load that version": discard });
  } else {
    // Work typed while this waits for its turn must not be replaced.
    const seen = state.work.text;
    replace((work) => {
      if (work.text !== seen || stored.version === base.version) return null;
      base = { text: stored.text, version: stored.version };
      toast(`Loaded the changes made to \`${name}\` elsewhere.`);
      return { ...work, text: stored.text };
    });
  }
}

async function agreed(messages, action) {
  const answer = await choose(`Save \`${name}\`?`, messages, ["Cancel", "Download a copy", action]);
  if (answer === "Download a copy") downloadText();
  return answer === action;
}

export function save() {
  return inTurn(async () => {
    const { text, example } = state.work;
    const replaces = `This replaces your own graph in \`${name}\` with the example.`;
    if (example?.own.text.trim() && !(await agreed([replaces], "Replace my graph"))) return;
    const despite = [];
    saves += 1; // odd while a save is under way, when what is on disk says nothing
    try {
      for (;;) {
        const { objections, version } = await ask("save", { text, version: base.version, despite });
        if (!objections.length) {
          base = { text, version };
          break;
        }
        if (
          !(await agreed(
            objections.map((each) => each.message),
            "Save anyway",
          ))
        )
          return;
        despite.push(...objections.map((each) => each.key));
      }
    } finally {
      saves += 1;
    }
    state.work.example = null;
    for (const key of ["disk", "gone", "restored"]) banner(key, null);
    tell("work");
  });
}
