// Names for what a column can be read as, and a file's faults in a clinician's words.

import { IDENTIFIER_NAMES } from "../case/identity.js";
import { fieldOf } from "../task/fields.js";

export const targetLabel = (task, name) =>
  fieldOf(task, name)?.label ?? IDENTIFIER_NAMES.get(name) ?? name;

export function faultInWords(task, { field, code, message, display }) {
  if (code === "body_too_large") return "It is too large to send. Split it into smaller files.";
  const subject = field && field !== "features" ? `${targetLabel(task, field)}: ` : "";
  return subject + (display ?? message);
}

/** Any failure to read or score a file, as `problem` shows it. */
export function refusalOf(task, file, error) {
  if (!error.faults?.length) return error;
  const message = error.faults.map((fault) => faultInWords(task, fault)).join("\n");
  return { title: `${file.name} was not scored`, message };
}
