// The form that says which stored answers to find.

import { visible } from "../case/typing.js";
import { h } from "../ui/dom.js";
import { Period } from "../ui/period.js";
import { labelled, select, textInput } from "../ui/widgets.js";

export class SearchForm {
  #patient = textInput();
  #reference = textInput();
  #period = new Period("Answered from");
  #task;

  constructor(tasks, onSearch) {
    this.#task = select([["", "Any"], ...tasks.map(({ name, title }) => [name, title])]);
    const onsubmit = (event) => {
      event.preventDefault();
      onSearch();
    };
    this.element = h(
      "form",
      { class: "panel options in-line", role: "search", autocomplete: "off", onsubmit },
      labelled("Patient ID", this.#patient),
      labelled("Reference", this.#reference),
      this.#period.fields,
      labelled("Task", this.#task),
      h("button", { class: "primary" }, "Find"),
    );
  }

  /** As POST /predictions/search takes it. */
  get query() {
    return {
      patient: visible(this.#patient.value),
      reference: visible(this.#reference.value),
      ...this.#period.bounds,
      task: this.#task.value,
    };
  }
}
