// A period of whole days, chosen by its first and its last.

import { h } from "./dom.js";
import { labelled } from "./widgets.js";

export const dateInput = () => h("input", { type: "date", max: "9998-12-31" });

export class Period {
  #first = dateInput();
  #last = dateInput();
  #inUtc;

  /** Days are the user's own, unless they are `inUtc`. */
  constructor(firstLabel, { inUtc = false } = {}) {
    this.#inUtc = inUtc;
    this.#first.addEventListener("input", () => this.#last.setAttribute("min", this.#first.value));
    this.fields = [labelled(firstLabel, this.#first), labelled("Up to and including", this.#last)];
  }

  /** As the service takes them: `until` is not included. An open end is empty. */
  get bounds() {
    return { since: this.#start(this.#first.value, 0), until: this.#start(this.#last.value, 1) };
  }

  #start(date, daysLater) {
    if (!date) return "";
    const day = new Date(date);
    day.setUTCDate(day.getUTCDate() + daysLater);
    const midnight = `${day.toISOString().slice(0, 10)}T00:00`;
    return new Date(this.#inUtc ? `${midnight}Z` : midnight).toISOString();
  }
}
