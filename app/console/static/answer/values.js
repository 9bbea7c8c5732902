// The values that an answer was given for, and the record that it left.

import { labelledValues, meanOfParts, valueWithUnit } from "../task/fields.js";
import { h } from "../ui/dom.js";
import { day, moment } from "../ui/format.js";
import { facts, note, part } from "../ui/widgets.js";

function means(task, features) {
  return task.fields
    .map((field) => [field, meanOfParts(field, features)])
    .filter(([, mean]) => mean !== null)
    .map(([field, mean]) => [field.label, valueWithUnit(field, mean)]);
}

/** Beside the form, which shows them already, they are only printed. */
export function entered({ task, question }, { besideForm }) {
  const { features } = question;
  const pairs = labelledValues(task, features);
  const title = question.example ? "Made-up values" : "Entered";
  return [
    h("div", { class: besideForm && "print-only" }, part(title, facts(pairs, "values"))),
    means(task, features).map(([label, mean]) =>
      note(`${label}, worked out from those given: `, h("b", {}, mean), "."),
    ),
  ];
}

export function record({ question, answer, stored, time, caller }) {
  const pairs = [
    ["Record", stored ? answer.id : "Not stored: this service keeps no audit trail"],
    ["Model", `${answer.model}, version ${answer.model_version}`],
    ["Examined", question.date && day(question.date)],
    ["Answered", moment(time)],
    ["Asked by", caller],
  ];
  return facts(
    pairs.filter(([, value]) => value),
    "record",
  );
}
