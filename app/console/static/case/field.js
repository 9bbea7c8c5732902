// One field of the form: its control, unit, limits, help and error.

import { isCategory } from "../task.js";
import { h, newId } from "../ui/dom.js";
import { number, titled } from "../ui/format.js";
import { select, textInput } from "../ui/widgets.js";
import { asSent, whyUnreadable } from "./typing.js";

const NOT_MEASURED = "Not measured";

function controlFor(field) {
  if (isCategory(field)) {
    const categories = Object.keys(field.categories).map((name) => [name, titled(name)]);
    return select([["", NOT_MEASURED], ...categories]);
  }
  // A tablet's number pad has no minus sign or letters. type="number" would drop a comma unseen.
  const digitsOnly = field.min >= 0 && Object.keys(field.spellings).length === 0;
  return textInput({ inputmode: digitsOnly && "decimal", placeholder: NOT_MEASURED });
}

export class FieldRow {
  #error = h("p", { class: "error", id: newId() });

  constructor(field, help = field.help) {
    this.field = field;
    this.control = controlFor(field);
    const limits = !isCategory(field) && `${number(field.min)} to ${number(field.max)}`;
    const hint = h("p", { class: "note", id: newId() }, help);
    const scale = h(
      "span",
      { class: "scale-of", id: newId() },
      limits && [h("b", {}, field.unit), " ", h("span", {}, limits)],
    );
    this.control.id = newId();
    this.control.setAttribute("aria-describedby", `${this.#error.id} ${scale.id} ${hint.id}`);
    this.element = h(
      "div",
      { class: "row" },
      h("div", {}, h("label", { for: this.control.id }, field.label), hint),
      this.control,
      scale,
      this.#error,
    );
  }

  get value() {
    return isCategory(this.field) ? this.control.value : asSent(this.control.value);
  }

  /** A task's example may name a category by a synonym. */
  set value(value) {
    const fold = (text) =>
      String(text)
        .toLowerCase()
        .replace(/[\s_]|(?<=\w)-(?=\w)/g, "");
    const category = Object.entries(this.field.categories).find((spellings) =>
      spellings.flat().map(fold).includes(fold(value)),
    );
    this.control.value = category?.[0] ?? value;
  }

  showFault({ code, message }) {
    const own = {
      not_a_number: whyUnreadable(this.control.value),
      conflicting_fields: "Enter either this or the values below it, not both.",
      incomplete_parts: "Enter either this or every one of the values below it.",
    };
    this.#error.textContent = own[code] ?? message.replace(/\bSend\b/g, "Enter");
    this.control.setAttribute("aria-invalid", "true");
  }

  clearFault() {
    this.#error.textContent = "";
    this.control.removeAttribute("aria-invalid");
  }
}
