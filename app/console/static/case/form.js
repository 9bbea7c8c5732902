// The form for one case, drawn from the task's definition.

import { fieldOf, meanOfParts } from "../task/fields.js";
import { fill, h } from "../ui/dom.js";
import { button, callout, note, titleBar } from "../ui/widgets.js";
import { FieldRow } from "./field.js";
import { identifiers } from "./identity.js";

const given = (entries) =>
  Object.fromEntries(
    [...entries].map(([name, { value }]) => [name, value]).filter(([, value]) => value !== ""),
  );

export class CaseForm {
  #task;
  #onChange;
  #identifiers = identifiers();
  #rows = new Map();
  // While the form holds an example: the value that it put in each row. Otherwise null.
  #example = null;
  #notice = h("div", { role: "status" });
  #tally = h("span", { class: "note" });

  constructor(task, { onChange, onSubmit, onExample, onNewPatient }) {
    this.#task = task;
    this.#onChange = onChange;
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
        oninput: ({ target }) => this.#edited(target),
        // The browser brings the control into view, but may leave its error under the button's bar.
        onfocusin: ({ target }) =>
          target.ariaInvalid && target.parentElement.scrollIntoView({ block: "nearest" }),
      },
      titleBar(
        "The case",
        Object.keys(task.example).length > 0 && button("Load an example", onExample),
        button("New patient", onNewPatient),
      ),
      this.#notice,
      h(
        "div",
        { class: "identity" },
        [...this.#identifiers.values()].map(({ element }) => element),
      ),
      note("All are optional. Leave blank whatever was not measured."),
      this.#groups(),
      this.#unused(),
      h(
        "div",
        { class: "actions submit" },
        h("button", { class: "primary" }, "Get the answer"),
        this.#tally,
      ),
    );
    this.#summarise();
  }

  /** The case, as POST /predict takes it. */
  get question() {
    const identity = this.#example ? { example: true } : given(this.#identifiers);
    return { task: this.#task.name, ...identity, features: given(this.#rows) };
  }

  /** Whether it holds anything that the user typed. */
  get isTypedIn() {
    const typed = ([name, { value }]) => value !== "" && value !== this.#example?.get(name);
    return [...this.#identifiers, ...this.#rows].some(typed);
  }

  clear() {
    this.#example = null;
    fill(this.#notice);
    this.remove({ identifiers: this.#identifiers.keys(), fields: this.#rows.keys() });
  }

  /** Empties the identifiers and the fields of these names. */
  remove({ identifiers: identifierNames = [], fields }) {
    for (const name of identifierNames) this.#identifiers.get(name).reset();
    for (const name of fields) this.#rows.get(name).reset();
    this.#changed();
  }

  loadExample() {
    this.clear();
    for (const [name, value] of Object.entries(this.#task.example)) {
      this.#rows.get(name).reset(value);
    }
    this.#example = new Map(Object.entries(given(this.#rows)));
    const advice = "Change any value to try it out. For a real case, press “New patient”.";
    fill(this.#notice, callout("example", "A made-up example, not a patient", advice));
    this.#changed();
  }

  /** Puts each fault beside its entry, and gives back those that have none. */
  showFaults(faults) {
    const entries = new Map([...this.#identifiers, ...this.#rows]);
    for (const entry of entries.values()) entry.clearFault();
    for (const fault of faults) entries.get(fault.field)?.showFault(fault);
    const first = this.element.querySelector("[aria-invalid]");
    first?.focus();
    first?.parentElement.scrollIntoView({ block: "center" });
    return faults.filter((fault) => !entries.has(fault.field));
  }

  /** Goes to a field, or with no name to the top of the form. */
  focus(name) {
    (this.#rows.get(name) ?? this.#identifiers.get("patient")).control.focus();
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

  #unused() {
    const { unused } = this.#task;
    return (
      unused.length > 0 &&
      h(
        "fieldset",
        {},
        h("legend", {}, "Not used by this model"),
        note("These can raise a flag, but do not move the probability."),
        unused.map((field) => this.#row(field)),
      )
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

  #edited(control) {
    for (const row of this.#rows.values()) {
      const withParts = [row, ...row.field.mean_of.map((name) => this.#rows.get(name))];
      if (withParts.some((each) => each.control === control)) row.clearFault();
    }
    const identifier = [...this.#identifiers.values()].find((each) => each.control === control);
    identifier?.clearFault();
    if (identifier && this.#example) this.#endExample();
    this.#changed();
  }

  /** A case that is said to be someone's may keep nothing that was made up. */
  #endExample() {
    const madeUp = [...this.#example].filter(
      ([name, value]) => this.#rows.get(name).value === value,
    );
    this.#example = null;
    for (const [name] of madeUp) this.#rows.get(name).reset();
    const removed = "The example’s values were removed. Check any that you typed.";
    fill(this.#notice, callout("plain", "This is now a real case", removed));
  }

  #changed() {
    this.#summarise();
    this.#onChange();
  }

  #summarise() {
    const { fields } = this.#task;
    const features = Object.setPrototypeOf(given(this.#rows), null);
    for (const field of fields.filter(({ mean_of: parts }) => parts.length)) {
      this.#rows.get(field.name).showMean(meanOfParts(field, features));
    }
    const entered = fields.filter((field) =>
      [field.name, ...field.mean_of].some((name) => name in features),
    );
    const example = this.#example ? ", in a made-up example" : "";
    this.#tally.textContent = `${entered.length} of ${fields.length} entered${example}`;
  }
}
