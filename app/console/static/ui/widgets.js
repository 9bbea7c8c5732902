// The small pieces that every view is made of.

import { h, newId } from "./dom.js";

export const button = (label, onclick, kind) =>
  h("button", { type: "button", class: kind, onclick }, label);

export const printButton = () => button("Print", () => print());

export const note = (...text) => h("p", { class: "note" }, text);

/** The service writes a command between backticks. */
export const withCommands = (text) =>
  text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? h("code", {}, piece) : piece));

export const bullets = (items) =>
  h(
    "ul",
    {},
    items.map((item) => h("li", {}, item)),
  );

export const heading = (title, subtitle, tabs) =>
  h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), h("p", {}, subtitle)),
    tabs,
  );

export const panel = (title, ...content) =>
  h("section", { class: "panel" }, h("h2", {}, title), content);

export const titleBar = (title, ...buttons) =>
  h("div", { class: "title-bar" }, h("h2", {}, title), h("div", { class: "actions" }, buttons));

export const part = (title, ...content) =>
  h("section", { class: "part" }, h("h3", {}, title), content);

export const listUnder = (title, items) => items.length > 0 && part(title, bullets(items));

export const callout = (kind, title, ...content) =>
  h("div", { class: `callout ${kind}` }, h("strong", {}, title), content);

/** What is always true of a model. It is not drawn as a warning, so that warnings are noticed. */
export const standingLines = (lines) =>
  lines.length > 0 &&
  h("div", { class: "standing" }, h("strong", {}, "About this model"), bullets(lines));

export const waiting = (text) => h("p", { class: "waiting", role: "status" }, text);

/** A description list of [name, value] pairs. */
export const facts = (pairs, kind = "facts") =>
  h(
    "dl",
    { class: kind },
    pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/**
 * Each row's first cell is its heading, and columns past `textColumns` hold figures. Where it is
 * too wide it scrolls, so that no word or number is broken.
 */
export function table(headings, rows, { kind, textColumns = headings.length } = {}) {
  const cell = (content, column, scope) =>
    h(scope ? "th" : "td", { scope, class: column >= textColumns && "numeric" }, content);
  const head = headings.map((text, column) => cell(text, column, "col"));
  const body = rows.map((row) =>
    row.map((content, column) => cell(content, column, column === 0 && "row")),
  );
  const line = (cells) => h("tr", {}, cells);
  return h(
    "div",
    { class: "wide", tabindex: 0 },
    h("table", { class: kind }, h("thead", {}, line(head)), h("tbody", {}, body.map(line))),
  );
}

/** On paper, `head` is repeated at the top of every page of `content`. */
export const withRunningHead = (head, content) =>
  h("div", { class: "sheets" }, h("div", { class: "running-head" }, head), content);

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
