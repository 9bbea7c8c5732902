// Reading a task's definition.

import { number, words } from "./ui/format.js";

export const inputsOf = (task) => [...task.fields, ...task.parts];

export const fieldOf = (task, name) => inputsOf(task).find((field) => field.name === name);

export const labelOf = (task, name) => fieldOf(task, name)?.label ?? name;

export const isCategory = (field) => Object.keys(field.categories).length > 0;

export const valueWithUnit = (field, value) =>
  isCategory(field) ? words(value) : `${number(value)} ${field.unit ?? ""}`.trim();

export const modelChoices = (task) =>
  task.models.map((name) => [name, name === task.default_model ? `${name} (default)` : name]);

/** The service's messages list fields by name, after a colon. A clinician knows their labels. */
export const withLabels = (task, message) =>
  message.replace(/: ([a-z0-9_, ]+)\./g, (whole, list) => {
    const fields = list.split(/, | and /).map((name) => fieldOf(task, name));
    return fields.every(Boolean) ? `: ${fields.map((field) => field.label).join("; ")}.` : whole;
  });
