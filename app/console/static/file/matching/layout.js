// What a user can say of the file as a whole, where the service will not guess.

import { h } from "../../ui/dom.js";
import { labelled, select } from "../../ui/widgets.js";

/** By option: its label, and its values with their words. */
export const SETTINGS = new Map(
  Object.entries({
    sheet: ["Sheet"],
    header_row: ["Header row"],
    decimal: ["Decimal mark", { point: "Point: 1.5", comma: "Comma: 1,5" }],
    dates: ["Dates", { dmy: "Day first: 31/03", mdy: "Month first: 03/31" }],
    delimiter: ["Separator", { comma: "Comma", semicolon: "Semicolon", tab: "Tab", pipe: "Bar" }],
    encoding: [
      "Encoding",
      {
        "utf-8": "Unicode (UTF-8)",
        cp1252: "Western European (1252)",
        cp1250: "Central European (1250)",
        cp1251: "Cyrillic (1251)",
        cp1253: "Greek (1253)",
        cp1254: "Turkish (1254)",
        cp1255: "Hebrew (1255)",
        cp1256: "Arabic (1256)",
        cp1257: "Baltic (1257)",
        cp932: "Japanese (932)",
        gb18030: "Chinese, simplified",
        cp950: "Chinese, traditional",
        cp949: "Korean (949)",
        mac_roman: "Old Mac, Western",
      },
    ],
    published: ["Columns and codes", { true: "The public data set’s" }],
    missing: ["Cells that mean missing"],
  }),
);

function control(option, { preview, choices, changed }) {
  const choose = (value) => {
    choices.set(option, value);
    changed();
  };
  if (option === "missing") {
    const onchange = ({ target }) => choose(target.value.split("\n").filter((line) => line.trim()));
    const attributes = { rows: 2, placeholder: "One a line", spellcheck: "false", onchange };
    return h("textarea", attributes, choices.list(option).join("\n"));
  }
  const [onchange, value] = [({ target }) => choose(target.value), String(choices.get(option))];
  if (option === "header_row") {
    return h("input", {
      type: "number",
      min: 0,
      placeholder: "As found; 0: none",
      value,
      onchange,
    });
  }
  const [, known = {}] = SETTINGS.get(option);
  const offered = new Map([["", "As found"], ...Object.entries(known)]);
  for (const name of [...(option === "sheet" ? preview.sheets : []), value]) {
    if (!offered.has(name)) offered.set(name, name);
  }
  return Object.assign(select([...offered], { onchange }), { value });
}

export function layoutSettings(matching) {
  const { preview, choices } = matching;
  const isOfUse = (option) =>
    option !== "sheet" || preview.sheets.length > 1 || choices.get(option);
  const fields = [...SETTINGS]
    .filter(([option]) => isOfUse(option))
    .map(([option, [label]]) => {
      const element = control(option, matching);
      element.dataset.key = option;
      return labelled(label, element);
    });
  return h("div", { class: "options" }, fields);
}
