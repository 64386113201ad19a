// Messages: a banner stays until it is dealt with, and a toast passes.

import { $, capital, html, prose, refill } from "./dom.js";

const TOAST_TIME = 7000;
const shown = new Map();
let timer;

const ended = (text) => (text.endsWith("?") ? text : `${text}.`);

/** A finding's message and help, as sentences. */
export const sentence = ({ message, help }) =>
  [message, help].filter(Boolean).map(capital).map(ended).join(" ");

/** Show the banner with this key, or with no words remove it. `actions` maps a button's words to what it does. */
export function banner(key, words, actions = {}) {
  if (shown.get(key)?.words === words) return;
  shown.get(key)?.element.remove();
  shown.delete(key);
  if (!words) return;
  const buttons = Object.entries(actions).map(([label, act]) =>
    html("button", { onclick: () => act() }, label),
  );
  const element = html("div", { class: `banner ${key}` }, html("span", {}, prose(words)), buttons);
  shown.set(key, { words, element });
  $("banners").append(element);
}

/** Show just these banners of one kind. */
export function banners(kind, wanted) {
  const keys = wanted.map(({ key }) => `${kind} ${key}`);
  for (const key of shown.keys()) if (key.startsWith(`${kind} `) && !keys.includes(key)) banner(key, null);
  wanted.forEach(({ words, actions }, at) => banner(keys[at], words, actions));
}

export function toast(words, { bad = false, lasts = false } = {}) {
  clearTimeout(timer);
  refill($("toast"), words && html("p", { class: bad ? "bad" : "" }, prose(words)));
  if (words && !lasts) timer = setTimeout(() => toast(null), TOAST_TIME);
}
