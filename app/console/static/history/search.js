// The form that says which stored answers to find.

import { visible } from "../case/typing.js";
import { h } from "../ui/dom.js";
import { labelled, select, textInput } from "../ui/widgets.js";

/** When a day starts where the user is, which is how they count days. */
function startOfDay(date, daysLater = 0) {
  const start = new Date(`${date}T00:00`);
  start.setDate(start.getDate() + daysLater);
  return start.toISOString();
}

export class SearchForm {
  #patient = textInput();
  #reference = textInput();
  #from = h("input", { type: "date", max: "9999-12-30" });
  #to = h("input", { type: "date", max: "9999-12-30" });
  #task;

  constructor(tasks, onSearch) {
    this.#task = select([["", "Any"], ...tasks.map(({ name, title }) => [name, title])]);
    const onsubmit = (event) => {
      event.preventDefault();
      onSearch();
    };
    const oninput = () => this.#to.setAttribute("min", this.#from.value);
    this.element = h(
      "form",
      { class: "panel options search", role: "search", autocomplete: "off", onsubmit, oninput },
      labelled("Patient ID", this.#patient),
      labelled("Reference", this.#reference),
      labelled("Answered from", this.#from),
      labelled("Up to and including", this.#to),
      labelled("Task", this.#task),
      h("button", { class: "primary" }, "Find"),
    );
  }

  /** As POST /predictions/search takes it. */
  get query() {
    const filters = {
      patient: visible(this.#patient.value),
      reference: visible(this.#reference.value),
      since: this.#from.value && startOfDay(this.#from.value),
      until: this.#to.value && startOfDay(this.#to.value, 1),
      task: this.#task.value,
    };
    return Object.fromEntries(Object.entries(filters).filter(([, value]) => value));
  }
}
