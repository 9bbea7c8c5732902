// Reading a task's fields.

import { counted, number, titled } from "../ui/format.js";

export const inputsOf = (task) => [...task.fields, ...task.parts, ...task.unused];

export const fieldOf = (task, name) => inputsOf(task).find((field) => field.name === name);

export const labelOf = (task, name) => fieldOf(task, name)?.label ?? name;

/** Why some fields' weights are no effects. */
export const confounding = (task) => task.fields.map((field) => field.confounded).filter(Boolean);

export const isCategory = (field) => Object.keys(field.categories).length > 0;

/** The form in which names are compared: no letter case, spaces or hyphens but between numbers. */
export const fold = (text) =>
  String(text)
    .toLowerCase()
    .split(/(?<=\d)[\s_-]+(?=\d)/)
    .map((part) => part.replace(/[\s_]|(?<=\w)-(?=\w)/g, ""))
    .join("-");

/** A field's categories, and the results that say more than those, such as BI-RADS 4C. */
export const wordsOf = (field) => [
  ...Object.entries(field.categories),
  ...Object.entries(field.qualified).map(([name, { synonyms }]) => [name, synonyms]),
];

/** The category or qualified result that `text` names, perhaps by a synonym. */
export const categoryOf = (field, text) =>
  wordsOf(field).find((names) => names.flat().map(fold).includes(fold(text)))?.[0];

export const categoryLabel = (field, name) =>
  field.labels[name] ?? titled(name.replace(/(?<=[a-z])-(?=\w)/g, " "));

/** What a number field takes besides numbers. */
export const spellingsOf = (field) => [...Object.keys(field.spellings), ...wordsOf(field).flat(2)];

export function valueWithUnit(field, value) {
  if (isCategory(field)) return categoryLabel(field, categoryOf(field, value) ?? String(value));
  return `${number(value)} ${field.unit ?? ""}`.trim();
}

/** [label, value] pairs in the task's order. A stored case may have a field that has since gone. */
export function labelledValues(task, values) {
  const names = new Set([...inputsOf(task).map(({ name }) => name), ...Object.keys(values)]);
  return [...names]
    .filter((name) => Object.hasOwn(values, name) && (values[name] ?? "") !== "")
    .map((name) => [fieldOf(task, name), name])
    .map(([field, name]) =>
      field ? [field.label, valueWithUnit(field, values[name])] : [name, String(values[name])],
    );
}

/** The mean that the service takes of a field's parts, if `features` has a number for each. */
export function meanOfParts(field, features) {
  const parts = field.mean_of.map((name) => Number(`${features[name]}`.trim() || Number.NaN));
  const mean = parts.reduce((sum, part) => sum + part, 0) / parts.length;
  return Number.isFinite(mean) ? Number(mean.toPrecision(4)) : null;
}

export function leastNeeded(task) {
  const needed = task.needs_one_of.map((name) => labelOf(task, name)).join("; ");
  const oneOf = needed && `, including one of: ${needed}`;
  return `Enter at least ${counted(task.min_fields, "field")}${oneOf}.`;
}
