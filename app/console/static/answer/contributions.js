// A chart of how far each field pushed the answer, and which way.

import { fieldOf, labelOf } from "../task/fields.js";
import { hasHorizon } from "../task/horizon.js";
import { h } from "../ui/dom.js";
import { fixed, words } from "../ui/format.js";
import { note, part, table } from "../ui/widgets.js";

const MOST_BARS = 9;

function strongestFirst({ task, answer }) {
  const bars = Object.entries(answer.explanation.contributions)
    // A treatment's bar would be read as its benefit.
    .filter(([name]) => !fieldOf(task, name)?.confounded)
    .map(([name, push]) => ({
      label: labelOf(task, name),
      push,
      estimated: name in answer.imputed,
    }))
    .sort((a, b) => Math.abs(b.push) - Math.abs(a.push));
  if (bars.length <= MOST_BARS) return bars;
  const rest = bars.splice(MOST_BARS - 1);
  const push = rest.reduce((sum, bar) => sum + bar.push, 0);
  return [...bars, { label: `The other ${rest.length} fields together`, push }];
}

export function contributions(consultation) {
  const { task, answer } = consultation;
  const { toward, against } = hasHorizon(task)
    ? { toward: "higher risk", against: "lower risk" }
    : answer.explanation;
  const leftOut = task.fields.filter(({ confounded }) => confounded).map(({ label }) => label);
  const bars = strongestFirst(consultation);
  const longest = Math.max(...bars.map((bar) => Math.abs(bar.push))) || 1;
  const rows = bars.map(({ label, push, estimated }) => [
    [label, estimated && h("span", { class: "note" }, " (estimated)")],
    h(
      "div",
      {
        class: `push ${push < 0 ? "against" : "toward"} ${estimated ? "estimated" : ""}`,
        "--size": Math.abs(push) / longest,
      },
      h("i"),
      h("span", {}, push >= 0.005 && "+", fixed(push)),
    ),
  ]);
  const directions = h(
    "div",
    { class: "directions" },
    h("span", {}, `← ${words(against)}`),
    h("span", {}, `${words(toward)} →`),
  );
  return part(
    "What pushed the answer",
    table(["Field", directions], rows, { kind: "pushes" }),
    hasHorizon(task) && note("Each value is set against the average in the model’s cohort."),
    note("In log-odds, starting from an even chance. It describes the model, not a cause."),
    leftOut.length > 0 && note(`Not shown, lest it be taken for an effect: ${leftOut.join("; ")}.`),
  );
}
