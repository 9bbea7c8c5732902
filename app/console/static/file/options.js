// What a user can say about how to read a file, where the service will not guess.

import { h } from "../ui/dom.js";
import { labelled, select, textInput } from "../ui/widgets.js";

const choice = (...pairs) => select([["", "As found"], ...pairs]);
const lines = () => h("textarea", { rows: 2, autocomplete: "off", spellcheck: "false" });

/** By query parameter: the label, the control and its help. */
const OPTIONS = {
  sheet: ["Sheet", textInput, "A workbook’s sheet, by name or number."],
  header_row: ["Header row", textInput, "The row that holds the headings, or 0 for none."],
  decimal: ["Decimal mark", () => choice(["point", "Point: 1.5"], ["comma", "Comma: 1,5"])],
  delimiter: [
    "Separator",
    () => choice(["comma", "Comma"], ["semicolon", "Semicolon"], ["tab", "Tab"], ["pipe", "Bar"]),
  ],
  encoding: ["Encoding", textInput, "Such as cp1250."],
  published: ["Layout", () => choice(["true", "The public data set’s columns and codes"])],
  map: ["Match columns", lines, "One a line, as COLUMN=FIELD."],
  ignore: ["Ignore columns", lines, "One a line, by heading or number."],
};

/** The service's messages name an option as the command line does. */
export const withOptionLabels = (message) =>
  message.replace(/(?<= |^)--([a-z-]+)/g, (flag, name) => {
    const option = OPTIONS[name.replace("-", "_")];
    return Array.isArray(option) ? `“${option[0]}”` : flag;
  });

export class ReadingOptions {
  #controls = new Map();

  constructor(onChange) {
    const fields = Object.entries(OPTIONS).map(([name, [label, control, help]]) => {
      this.#controls.set(name, control());
      return labelled(label, this.#controls.get(name), help);
    });
    this.element = h(
      "details",
      { oninput: onChange },
      h("summary", {}, "How to read this file"),
      h("div", { class: "options" }, fields),
    );
  }

  /** As [name, value] pairs of a query. */
  get chosen() {
    return [...this.#controls].flatMap(([name, control]) =>
      control.value
        .split("\n")
        .map((line) => [name, line.trim().replace(/^'(.*)'$/, "$1")])
        .filter(([, value]) => value),
    );
  }

  clear() {
    for (const control of this.#controls.values()) control.value = "";
    this.element.open = false;
  }
}
