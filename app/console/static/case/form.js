// The form for one case, drawn from the task's definition.

import { fieldOf, labelOf } from "../task.js";
import { h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { button, labelled, note, textInput } from "../ui/widgets.js";
import { FieldRow } from "./field.js";

const MAX_REFERENCE_LENGTH = 256;

export function leastNeeded(task) {
  const needed = task.needs_one_of.map((name) => labelOf(task, name)).join("; ");
  const oneOf = needed && `, including one of: ${needed}`;
  return `Enter at least ${counted(task.min_fields, "field")}${oneOf}.`;
}

export class CaseForm {
  #task;
  #onChange;
  #rows = new Map();
  // Controls that still hold the example's value, which must not pass for a patient's.
  #madeUp = new Set();
  #reference = textInput({ maxlength: MAX_REFERENCE_LENGTH });
  #tally = h("span", { class: "note" });

  constructor(task, { onChange, onSubmit }) {
    this.#task = task;
    this.#onChange = onChange;
    const hasExample = Object.keys(task.example).length > 0;
    const onsubmit = (event) => {
      event.preventDefault();
      onSubmit();
    };
    this.element = h(
      "form",
      {
        class: "panel case",
        autocomplete: "off",
        onsubmit,
        oninput: (e) => this.#edited(e.target),
      },
      h(
        "div",
        { class: "title-bar" },
        h("h2", {}, "The case"),
        hasExample && button("Load an example", () => this.#set(task.example)),
        button("Clear", () => this.#set(Object.create(null))),
      ),
      note("Leave blank whatever was not measured."),
      this.#groups(),
      labelled("Your reference (optional)", this.#reference, "Printed and stored with the answer."),
      h(
        "div",
        { class: "actions submit" },
        h("button", { class: "primary" }, "Get the answer"),
        this.#tally,
      ),
    );
    this.#count();
  }

  /** The case, as POST /predict takes it. */
  get question() {
    const given = [...this.#rows].filter(([, row]) => row.value !== "");
    return {
      task: this.#task.name,
      reference: this.#reference.value.trim() || undefined,
      features: Object.fromEntries(given.map(([name, row]) => [name, row.value])),
    };
  }

  /** Puts each fault beside its field, and gives back those that have none. */
  showFaults(faults) {
    for (const row of this.#rows.values()) row.clearFault();
    for (const fault of faults) this.#rows.get(fault.field)?.showFault(fault);
    this.element.querySelector("[aria-invalid]")?.focus();
    return faults.filter((fault) => !this.#rows.has(fault.field));
  }

  focus(name) {
    this.#rows.get(name).control.focus();
  }

  #groups() {
    const { fields } = this.#task;
    const names = [...new Set(fields.map((field) => field.group))];
    return names.map((name) =>
      h(
        "fieldset",
        {},
        h("legend", {}, name || (names.length > 1 ? "Other" : "Measurements")),
        fields.filter((field) => field.group === name).map((field) => this.#withParts(field)),
      ),
    );
  }

  #withParts(field) {
    const parts = field.mean_of.map((name) => fieldOf(this.#task, name));
    const sameHelp = parts.every((part) => part.help === parts[0].help);
    return [
      this.#row(field),
      parts.length > 0 &&
        h(
          "fieldset",
          { class: "parts" },
          h("legend", {}, "Or enter all of these, to be averaged"),
          parts.map((part) => this.#row(part, sameHelp ? "" : part.help)),
        ),
    ];
  }

  #row(field, help) {
    const row = new FieldRow(field, help);
    this.#rows.set(field.name, row);
    return row.element;
  }

  #set(values) {
    for (const [name, row] of this.#rows) row.value = values[name] ?? "";
    this.#madeUp = new Set(Object.keys(values).map((name) => this.#rows.get(name).control));
    this.#reference.value = "";
    this.showFaults([]);
    this.#count();
    this.#onChange();
  }

  #edited(control) {
    this.#madeUp.delete(control);
    for (const row of this.#rows.values()) {
      const own = [row, ...row.field.mean_of.map((name) => this.#rows.get(name))];
      if (own.some((each) => each.control === control)) row.clearFault();
    }
    this.#count();
    this.#onChange();
  }

  #count() {
    const { fields } = this.#task;
    const given = (name) => this.#rows.get(name).value !== "";
    const entered = fields.filter((field) => [field.name, ...field.mean_of].some(given));
    const madeUp = this.#madeUp.size ? `, ${this.#madeUp.size} from the made-up example` : "";
    this.#tally.textContent = `${entered.length} of ${fields.length} entered${madeUp}`;
  }
}
