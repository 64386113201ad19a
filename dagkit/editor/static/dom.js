// Building the page. Users' words only ever become text nodes and attribute values.

export const $ = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== undefined && value !== null) element.setAttribute(key, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter(Boolean);

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace the contents. Keyboard focus passes to the new element with the same `data-key`. */
export function refill(container, ...children) {
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  container.replaceChildren(...present(children));
  if (key) {
    const heir = [...container.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
    (heir ?? $("canvas")).focus({ preventScroll: true });
  }
}

/** A sentence from the engine, in which names stand in `backticks`. */
export function prose(text) {
  const sentence = text.charAt(0).toUpperCase() + text.slice(1);
  return sentence.split(/`([^`]+)`/).map((part, at) => (at % 2 ? html("code", {}, part) : arrows(part)));
}

export const arrows = (path) => path.replaceAll(" <-> ", " ↔ ").replaceAll(" -> ", " → ").replaceAll(" <- ", " ← ");

export const names = (nodes) => nodes.map((node, at) => [at > 0 && ", ", html("code", {}, node)]);

export const pressed = (button) => button.getAttribute("aria-pressed") === "true";
