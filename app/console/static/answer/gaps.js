// What was not measured, how far that could move the answer, and what to measure next.

import { labelledValues, labelOf } from "../task/fields.js";
import { chanceOf, hasHorizon } from "../task/horizon.js";
import { h } from "../ui/dom.js";
import { percentRange } from "../ui/format.js";
import { button, facts, part } from "../ui/widgets.js";
import { hasRange, shownClass } from "./probability.js";

function consequences({ task, answer }, goToField) {
  const name = shownClass(task, answer);
  const { probability_range: ranges, measure_next: next } = answer.explanation;
  const { low, high } = ranges[name];
  const couldTurn = !hasHorizon(task) && low < answer.threshold && answer.threshold <= high;
  return [
    h(
      "p",
      {},
      `With nothing missing, the ${chanceOf(task, name)} would most likely be `,
      h("b", {}, percentRange(ranges[name])),
      ".",
      couldTurn && " That could change the answer.",
    ),
    next &&
      h(
        "p",
        { class: "next" },
        h("b", {}, "Most useful to measure next: "),
        goToField
          ? button(labelOf(task, next), () => goToField(next), "link")
          : labelOf(task, next),
      ),
  ];
}

export function gaps(consultation, goToField) {
  const { task, answer } = consultation;
  const estimates = labelledValues(task, answer.imputed);
  return (
    estimates.length > 0 &&
    part(
      "Not measured, so estimated",
      facts(estimates, "values estimates"),
      hasRange(answer) && consequences(consultation, goToField),
    )
  );
}
