// One measurement in the form: its control, unit, limits and help.

import { categoryLabel, categoryOf, isCategory, spellingsOf, wordsOf } from "../task/fields.js";
import { h, newId } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { select, textInput } from "../ui/widgets.js";
import { Entry } from "./entry.js";
import { asSent, whyUnreadable } from "./typing.js";

const NOT_MEASURED = "Not measured";

function controlFor(field) {
  if (isCategory(field)) {
    const names = wordsOf(field).map(([name]) => name);
    return select([["", NOT_MEASURED], ...names.map((name) => [name, categoryLabel(field, name)])]);
  }
  // A tablet's number pad has no minus sign or letters. type="number" would drop a comma unseen.
  const digitsOnly = field.min >= 0 && spellingsOf(field).length === 0;
  return textInput({ inputmode: digitsOnly && "decimal", placeholder: NOT_MEASURED });
}

export class FieldRow extends Entry {
  constructor(field, help = field.help) {
    const limits = !isCategory(field) && `${number(field.min)} to ${number(field.max)}`;
    const hint = h("p", { class: "note", id: newId() }, help);
    const scale = h(
      "span",
      { class: "scale-of", id: newId() },
      limits && [h("b", {}, field.unit), " ", h("span", {}, limits)],
    );
    super(field.label, controlFor(field), [scale, hint]);
    this.field = field;
    const title = h("div", {}, this.label, hint);
    this.element = h("div", { class: "row" }, title, this.control, scale, this.error);
  }

  /** As the service reads it. */
  get value() {
    return isCategory(this.field) ? this.control.value : asSent(this.control.value, this.field);
  }

  reset(value = "") {
    super.reset(categoryOf(this.field, value) ?? value);
  }

  /** What a blank control stands for: the mean of the field's parts, or with null nothing. */
  showMean(mean) {
    this.control.placeholder = mean === null ? NOT_MEASURED : `Mean: ${number(mean)}`;
  }

  showFault({ code, message, display }) {
    const inFormsWords = {
      not_a_number: () => whyUnreadable(this.control.value, this.field),
      not_whole: () => "Enter a whole number.",
      conflicting_fields: () => "Enter either this or the values below it, not both.",
      incomplete_parts: () => "Enter either this or every one of the values below it.",
    };
    super.showFault({ message: inFormsWords[code]?.() ?? display ?? message });
  }
}
