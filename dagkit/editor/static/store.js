// The work, its history, and the server's latest answer about it.
//
// The text is the one source of truth. Changes to it take turns, so a quick hand loses none.

import { Refused, ask } from "./api.js";

const MOST_UNDOS = 500;
const TYPING_PAUSE = 1000;

export const state = {
  // `places` is where the nodes stand. `example` is set while a gallery graph is open, and holds one's own work.
  work: { text: "", places: {}, example: null },
  view: null, // the answer for the last text that could be read
  answered: null, // the text that `view` or `mistake` is about
  mistake: null,
  past: [],
  future: [],
};

const listeners = {};
export const on = (event, listener) => (listeners[event] ??= []).push(listener);
export const tell = (event, detail = {}) => listeners[event]?.forEach((listener) => listener(detail));

/** Whether `state.view` is about the text as it stands. */
export const current = () => state.answered === state.work.text && !state.mistake;

/** Whether an open example has been changed by more than trying controls on it. */
export function exampleEdited({ text, example }) {
  const bare = (words) => words.replace(/^adjust:.*\n?/m, "");
  return Boolean(example) && bare(text) !== bare(example.text);
}

let turn = Promise.resolve();
let acts = Promise.resolve();
let lastTyped = 0;
let refreshWaits = false;

/** Run a task when those before it are done. It gives undefined if the server refuses. */
export function inTurn(task) {
  const result = turn.then(task).catch((error) => {
    if (!(error instanceof Refused)) throw error;
    tell("refused", error);
  });
  turn = result.catch(reportError);
  return result;
}

/** Call `act` once earlier acts and their edits are done, so that a key works on what the last one made. */
export function whenSettled(act) {
  acts = acts
    .then(() => turn)
    .then(() => void act())
    .catch(reportError);
  return acts;
}

function commit(work, { typed = false } = {}) {
  if (!typed || Date.now() - lastTyped > TYPING_PAUSE)
    state.past = [...state.past.slice(-MOST_UNDOS), state.work];
  lastTyped = typed ? Date.now() : 0;
  state.future = [];
  state.work = work;
}

function accept(view, { refit = false } = {}) {
  const places = Object.fromEntries(view.nodes.map((node) => [node.name, [node.x, node.y]]));
  Object.assign(state, { work: { ...state.work, places }, view, answered: view.text, mistake: null });
  tell("work");
  tell("view", { refit, converted: view.converted });
}

export async function refresh({ typed = false, refit = false } = {}) {
  const asked = state.work;
  const shape = state.view?.shape;
  try {
    const view = await ask("view", {
      text: asked.text,
      places: asked.places,
      typed_over: typed ? shape : null,
    });
    if (state.work === asked)
      accept(view, { refit: refit || (typed && !view.pinned && view.shape !== shape) });
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    if (state.work !== asked) return;
    Object.assign(state, { answered: asked.text, mistake: error });
    tell("view");
  }
}

export function type(text) {
  commit({ ...state.work, text }, { typed: true });
  tell("work");
  if (refreshWaits) return;
  refreshWaits = true;
  inTurn(() => {
    refreshWaits = false;
    return refresh({ typed: true });
  });
}

/** Have the server edit the text. `plan` is called in its turn, and gives the edits and any new places. */
export function edit(plan) {
  return inTurn(async () => {
    for (;;) {
      const before = state.work;
      const { edits, places = before.places, refit } = await plan(before);
      const view = await ask("view", { text: before.text, places, edits });
      if (state.work !== before) continue; // typed meanwhile
      if (view.text !== before.text || places !== before.places) commit({ ...before, text: view.text });
      accept(view, { refit });
      return view;
    }
  });
}

/** Put other work in the place of this, as one step that can be undone. `next` may give null to do nothing. */
export function replace(next) {
  return inTurn(() => {
    const work = next(state.work);
    if (!work) return undefined;
    commit(work);
    tell("work");
    return refresh({ refit: true });
  });
}

function travel(from, to) {
  return inTurn(() => {
    if (!state[from].length) return undefined;
    state[to].push(state.work);
    state.work = state[from].pop();
    lastTyped = 0;
    tell("work");
    return refresh();
  });
}

export const undo = () => travel("past", "future");
export const redo = () => travel("future", "past");
