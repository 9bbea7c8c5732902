// Every choice in force, in words, so that none acts unseen and any can be taken back.

import { h } from "../../ui/dom.js";
import { words } from "../../ui/format.js";
import { pair } from "../choices.js";
import { targetLabel } from "../wording.js";
import { SETTINGS } from "./layout.js";

function inWords(task, option, value) {
  const [left, right] = pair(value);
  if (option === "map") {
    const [name, side] = right.split(":");
    return `“${left}” is ${targetLabel(task, name)}${side ? ` (${side})` : ""}`;
  }
  if (option === "value") {
    const [name, ...text] = left.split(":");
    return `“${text.join(":")}” in ${targetLabel(task, name)} means ${right || "not measured"}`;
  }
  if (option === "unit") return `“${left}” is in ${right}`;
  if (option === "ignore") return `“${value}” is not read`;
  if (option === "absent") {
    return `No column for ${value === "all" ? "any other field" : targetLabel(task, value)}`;
  }
  const [label, known] = SETTINGS.get(option) ?? [words(option)];
  return `${label}: ${known?.[value] ?? value}`;
}

export function choiceList({ task, choices, changed }) {
  const entry = ([option, value]) => {
    const text = inWords(task, option, value);
    const undo = () => {
      choices.remove(option, value);
      changed();
    };
    const attributes = { type: "button", class: "link", "aria-label": `Undo: ${text}` };
    return h("li", {}, text, " ", h("button", { ...attributes, onclick: undo }, "Undo"));
  };
  return h("ul", {}, choices.entries.map(entry));
}
