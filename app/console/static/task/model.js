// The choice of a task's model, which is kept in the address.

import { currentAddress, putModelInAddress } from "../address.js";
import { labelled, select } from "../ui/widgets.js";

export class ModelChoice {
  #control;
  #onChange;

  constructor(task, onChange) {
    const named = task.models.map((name) => [name, name]);
    this.#onChange = onChange;
    this.#control = select([["", "The one in service"], ...named], {
      onchange: () => this.#chosen(),
    });
    this.element = labelled("Model", this.#control);
  }

  /** Empty for the model in service, which the service alone can name: it may change at any time. */
  get name() {
    return this.#control.value;
  }

  /** Takes the model that the address names. If it names none, the address takes this choice. */
  meetAddress() {
    const { model } = currentAddress();
    if (!model || model === this.name) return putModelInAddress(this.name);
    // A model that has gone is still asked for, so that another never stands in unnoticed.
    if (![...this.#control.options].some(({ value }) => value === model)) {
      this.#control.add(new Option(model, model));
    }
    this.#control.value = model;
    this.#chosen();
  }

  #chosen() {
    putModelInAddress(this.name);
    this.#onChange();
  }
}
