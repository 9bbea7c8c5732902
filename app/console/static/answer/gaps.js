// What was not measured, how far that could move the answer, and what to measure next.

import { fieldOf, labelOf, valueWithUnit } from "../task.js";
import { h } from "../ui/dom.js";
import { percentRange, words } from "../ui/format.js";
import { button, facts, part } from "../ui/widgets.js";
import { hasGaps, shownClass } from "./probability.js";

export function gaps({ task, answer }, goToField) {
  if (!hasGaps(answer)) return null;
  const name = shownClass(task, answer);
  const { probability_range: ranges, measure_next: next } = answer.explanation;
  const { low, high } = ranges[name];
  const estimates = Object.entries(answer.imputed).map(([field, value]) => [
    labelOf(task, field),
    valueWithUnit(fieldOf(task, field), value),
  ]);
  return part(
    "Not measured, so estimated",
    facts(estimates, "values estimates"),
    h(
      "p",
      {},
      `With nothing missing, the probability of “${words(name)}” would most likely be `,
      h("b", {}, percentRange(ranges[name])),
      ".",
      low < answer.threshold && answer.threshold <= high && " That could change the answer.",
    ),
    next &&
      h(
        "p",
        { class: "next" },
        h("b", {}, "Most useful to measure next: "),
        button(labelOf(task, next), () => goToField(next), "link"),
      ),
  );
}
