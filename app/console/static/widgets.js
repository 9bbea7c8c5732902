// The small pieces that every view is made of.

import { h, newId } from "./dom.js";

export const button = (label, onclick, kind) =>
  h("button", { type: "button", class: kind, onclick }, label);

export const note = (...text) => h("p", { class: "note" }, text);

export const bullets = (items) =>
  h(
    "ul",
    {},
    items.map((item) => h("li", {}, item)),
  );

export const panel = (title, ...content) =>
  h("section", { class: "panel" }, h("h2", {}, title), content);

export const part = (title, ...content) =>
  h("section", { class: "part" }, h("h3", {}, title), content);

export const listUnder = (title, items) => items.length > 0 && part(title, bullets(items));

export const callout = (kind, title, ...content) =>
  h("div", { class: `callout ${kind}` }, h("strong", {}, title), content);

export const waiting = (text) => h("p", { class: "waiting", role: "status" }, text);

/** A description list of [name, value] pairs. */
export const facts = (pairs, kind = "facts") =>
  h(
    "dl",
    { class: kind },
    pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/** Each row's first cell is its heading. */
export function table(headings, rows, kind) {
  const row = ([first, ...rest]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, first),
      rest.map((cell) => h("td", {}, cell)),
    );
  return h(
    "table",
    { class: kind },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headings.map((text) => h("th", { scope: "col" }, text)),
      ),
    ),
    h("tbody", {}, rows.map(row)),
  );
}

/** A drop-down list of [value, text] pairs. */
export const select = (options, attributes = {}) =>
  h(
    "select",
    attributes,
    options.map(([value, text]) => new Option(text, value)),
  );

/** The browser neither remembers what is typed here nor sends it to a spelling service. */
export const textInput = (attributes = {}) =>
  h("input", { type: "text", autocomplete: "off", spellcheck: "false", ...attributes });

export function labelled(label, control, help) {
  const hint = help && h("p", { class: "note", id: newId() }, help);
  control.id = newId();
  if (hint) control.setAttribute("aria-describedby", hint.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, hint);
}

export function problem(error, retry) {
  return h(
    "div",
    { role: "alert" },
    callout("problem", error.title ?? "Something went wrong", h("p", {}, error.message)),
    retry && button("Try again", retry),
  );
}
