// What a clinician types or pastes as a number, turned into what the service reads.

import { fold, spellingsOf } from "../task/fields.js";
import { listed } from "../ui/format.js";

const DECIMAL_COMMA = /^[+-]?\d*,\d+$/;
const MAYBE_THOUSANDS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

/** Without the characters that a report or a web page adds unseen. */
export const visible = (typed) => typed.replace(/\p{Default_Ignorable_Code_Point}/gu, "").trim();

const plainCharacters = (typed) =>
  visible(typed)
    // Full-width forms only: folding every form would turn 10² into 102.
    .replace(/[\uff01-\uff5e]/g, (wide) => wide.normalize("NFKC"))
    .replace(/\p{Dash}/gu, "-");

/** "BI-RADS 4B" or "MD: -7": the field's own name before its value, and no other. */
function withoutName(text, field) {
  const names = [field.name, field.label, field.label.split(" ")[0], ...field.aliases].map(fold);
  // A dash after the name is a minus, unless the field has no values below zero.
  const named = field.min < 0 ? /^(\D*?)[\s:=]*([+-]?[.,]?\d.*)$/ : /^(\D*?)[\s:=-]*([.,]?\d.*)$/;
  const [, name, value] = named.exec(text) ?? [];
  return name && names.includes(fold(name)) ? value : text;
}

/** "19 mmHg": the field's own unit after its value, and no other. */
function withoutUnit(text, { unit }) {
  const comparable = (each) => each.normalize("NFKC").toLowerCase();
  if (!unit || comparable(text.slice(-unit.length)) !== comparable(unit)) return text;
  return text.slice(0, -unit.length).trim() || text;
}

const tidy = (typed, field) =>
  withoutUnit(withoutName(plainCharacters(typed), field), field).replace(/^([+-])\s+/, "$1");

/** A comma that can only be a decimal one becomes a point. The service refuses any other. */
export function asSent(typed, field) {
  // The task's own spellings are the service's to read, whatever they look like.
  if (spellingsOf(field).some((word) => fold(word) === fold(typed))) return typed.trim();
  const text = tidy(typed, field);
  return DECIMAL_COMMA.test(text) && !MAYBE_THOUSANDS.test(text) ? text.replace(",", ".") : text;
}

/** What to say of text that the service could not read as a number. */
export function whyUnreadable(typed, field) {
  const text = tidy(typed, field);
  if (MAYBE_THOUSANDS.test(text)) {
    return `This could mean ${text.replace(",", "")} or ${text.replace(",", ".")}. Type the one you mean.`;
  }
  const number = field.unit ? `one number, in ${field.unit}` : "one number";
  const allowed = listed(
    [number, ...Object.keys({ ...field.spellings, ...field.qualified })],
    "disjunction",
  );
  return `Enter ${allowed}. If it was not measured, leave it blank.`;
}
