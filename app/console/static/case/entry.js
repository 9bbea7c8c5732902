// One thing that the form asks for: a control, with its error under it.

import { h, newId } from "../ui/dom.js";

export class Entry {
  error = h("p", { class: "error", id: newId() });

  /** `notes` are the elements that describe the control. */
  constructor(label, control, notes = []) {
    this.control = control;
    control.id = newId();
    control.setAttribute("aria-describedby", [this.error, ...notes].map(({ id }) => id).join(" "));
    this.label = h("label", { for: control.id }, label);
  }

  /** The control is swapped for a new one, whose Undo has no earlier value to bring back. */
  reset(text = "") {
    const fresh = this.control.cloneNode(true);
    fresh.value = text;
    this.control.replaceWith(fresh);
    this.control = fresh;
    this.clearFault();
  }

  showFault({ message }) {
    this.error.textContent = message;
    this.control.setAttribute("aria-invalid", "true");
  }

  clearFault() {
    this.error.textContent = "";
    this.control.removeAttribute("aria-invalid");
  }
}
