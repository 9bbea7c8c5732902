// A method's own account of a case. Each item is text, a number, a list, or numbers by name.

import { labelOf } from "../task/fields.js";
import { h } from "../ui/dom.js";
import { fixed, number, titled } from "../ui/format.js";
import { facts } from "../ui/widgets.js";

const TITLES = {
  path_display: "Path through the tree",
  diagnoses_in_leaf: "Training cases that ended there",
  similarity: "Similarity to each pattern",
  distance: "Distance to each centre",
  margin: "Margin from the boundary",
  votes: "Votes of the trees",
  uncalibrated_score: "Score before calibration",
};

const shown = (value) => (Number.isInteger(value) ? number(value) : fixed(value));

function bars(byName) {
  const values = Object.values(byName);
  const greatest = Math.min(...values) >= 0 && Math.max(...values);
  const bar = (value) => greatest > 0 && h("i", { class: "bar", "--size": value / greatest });
  const pairs = Object.entries(byName).map(([name, value]) => [
    titled(name),
    [bar(value), h("span", {}, shown(value))],
  ]);
  return facts(pairs, "amounts");
}

function item(task, name, value) {
  const title = TITLES[name] ?? titled(name);
  if (typeof value !== "object") return facts([[title, value]], "amounts");
  if (!Array.isArray(value)) return [h("h4", {}, title), bars(value)];
  if (name === "path_display") {
    const steps = value.map((step) => h("li", {}, step));
    return [h("h4", {}, title), h("ol", {}, steps)];
  }
  return [h("h4", {}, title), h("p", {}, value.map((field) => labelOf(task, field)).join("; "))];
}

/** An item that has a copy worded for clinicians gives way to it. */
export const evidence = (task, items) =>
  Object.entries(items)
    .filter(([name]) => !(`${name}_display` in items))
    .map(([name, value]) => item(task, name, value));
