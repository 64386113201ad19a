// Messages: a banner stays until it is dealt with, and a toast passes.

import { $, capital, html, prose, refill } from "./dom.js";

const TOAST_TIME = 7000;
const banners = new Map();
let timer;

const ended = (text) => (text.endsWith("?") ? text : `${text}.`);

/** A finding's message and help, as sentences. */
export const sentence = ({ message, help }) =>
  [message, help].filter(Boolean).map(capital).map(ended).join(" ");

/** Show the banner with this key, or with no words remove it. `actions` maps a button's words to what it does. */
export function banner(key, words, actions = {}, { stays = false } = {}) {
  if (banners.get(key)?.words === words) return;
  banners.get(key)?.element.remove();
  banners.delete(key);
  if (!words) return;
  const buttons = Object.entries(actions).map(([label, act]) => {
    const onclick = () => {
      if (!stays) banner(key, null);
      act?.();
    };
    return html("button", { onclick }, label);
  });
  const element = html("div", { class: `banner ${key}` }, html("span", {}, prose(words)), buttons);
  banners.set(key, { words, element });
  $("banners").append(element);
}

export function toast(words, { bad = false, lasts = false } = {}) {
  clearTimeout(timer);
  refill($("toast"), words && html("p", { class: bad ? "bad" : "" }, prose(words)));
  if (words && !lasts) timer = setTimeout(() => toast(null), TOAST_TIME);
}
