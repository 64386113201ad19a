// A learner's answers, kept in this browser. Where storage is switched off, they last as long as the page.

const KEY = "dagkit course";
let kept = {};

function read() {
  try {
    kept = JSON.parse(localStorage.getItem(KEY)) ?? kept;
  } catch {}
  return kept;
}

function write(all) {
  kept = all;
  try {
    localStorage.setItem(KEY, JSON.stringify(all));
  } catch {}
}

export const recall = (name) => read()[name];
export const remember = (name, value) => write({ ...read(), [name]: { ...recall(name), ...value } });
export const forgetAll = () => write({});
