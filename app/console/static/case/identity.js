// Whose case it is: the patient, the side and the like, which are stored but never scored.

import { h } from "../ui/dom.js";
import { dateInput } from "../ui/period.js";
import { select, textInput } from "../ui/widgets.js";
import { Entry } from "./entry.js";
import { visible } from "./typing.js";

/** By their names in a request, and as a column of a file. */
export const IDENTIFIER_NAMES = new Map([
  ["patient", "Patient ID"],
  ["side", "Side"],
  ["lesion", "Lesion"],
  ["date", "Date of the examination"],
  ["reference", "Your reference"],
]);

const SIDES = [
  ["", "Not stated"],
  ["right", "Right"],
  ["left", "Left"],
];

class Identifier extends Entry {
  constructor(label, control) {
    super(label, control);
    this.element = h("div", { class: "field" }, this.label, control, this.error);
  }

  get value() {
    return visible(this.control.value);
  }
}

/** By their names in a request. */
export const identifiers = () =>
  new Map([
    ["patient", new Identifier("Patient ID", textInput())],
    ["side", new Identifier("Side", select(SIDES))],
    ["lesion", new Identifier("Lesion, if several", textInput())],
    ["date", new Identifier("Examined on, if not today", dateInput())],
    ["reference", new Identifier("Your reference", textInput())],
  ]);

/** As in "MRN123, right side, reference A7". Empty if nothing says whose case it is. */
export function whoseCase(identity) {
  if (identity.example) return "a made-up example";
  const { patient, side, lesion, reference } = identity;
  return [
    patient,
    side && `${side} side`,
    lesion && `lesion ${lesion}`,
    reference && (patient || side ? `reference ${reference}` : reference),
  ]
    .filter(Boolean)
    .join(", ");
}
