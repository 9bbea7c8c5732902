// Builds elements. A string only ever becomes a text node or an attribute's value.

let ids = 0;

export const newId = () => `id-${++ids}`;

/** `on…` attributes are listeners, and `--…` ones are CSS variables. Blank children are dropped. */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const h = (tag, attributes = {}, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Shows the top of an element, where its flags or its error are, and moves the focus there. */
export function bringIntoView(element) {
  const { top } = element.getBoundingClientRect();
  const masthead = document.querySelector(".masthead").getBoundingClientRect();
  if (top < masthead.bottom || top > innerHeight / 2) element.scrollIntoView();
  element.focus({ preventScroll: true });
}
