// A card's measures, each with its interval and its meaning.

import { flagName } from "../case/flags.js";
import { h } from "../dom.js";
import { count, fixed, percent } from "../format.js";
import { facts, note, panel, table } from "../widgets.js";

const share = (value) => percent(value, 1);
// A count of held-out cases can be all or none of them; its interval says how little that proves.
const observed = (text, value) => (text.endsWith("%") && { 0: "none", 1: "all" }[value]) || text;
const score = (value) => fixed(value, 3);

const MEASURES = {
  sensitivity: ["Sensitivity", share, "Of cases with the condition, the share it found."],
  specificity: ["Specificity", share, "Of cases without it, the share it called so."],
  auc: ["AUC", score, "How well it ranks cases: 0.5 is chance and 1 is perfect."],
  accuracy: ["Accuracy", share, "The share of all answers that were right."],
  ppv: ["Positive predictive value", share, "Of positive answers, the share that were right."],
  npv: ["Negative predictive value", share, "Of negative answers, the share that were right."],
  missed_unflagged: [
    "Missed with no flag",
    share,
    "Of cases with disease, the share missed silently.",
  ],
  error_unflagged: [
    "Wrong with no flag",
    share,
    "Of unflagged answers, the share that were wrong.",
  ],
  brier: ["Brier score", score, "The squared error of its probabilities. Lower is better."],
  calibration_error: [
    "Calibration error",
    score,
    "The mean gap between predicted and observed risk.",
  ],
};
const HEADLINE = ["sensitivity", "specificity", "auc", "missed_unflagged"];

function estimate(measures, name) {
  if (!measures[name]) return h("span", { class: "note" }, "Not assessed");
  const [, show] = MEASURES[name];
  const { value, low, high } = measures[name];
  return [
    h("b", {}, observed(show(value), value)),
    " ",
    h("span", { class: "note" }, `${show(low)} to ${show(high)}`),
  ];
}

function flagRates({ any, ...byCode }) {
  const each = Object.entries(byCode).map(
    ([code, rate]) => `${flagName({ code }).toLowerCase()} ${observed(share(rate), rate)}`,
  );
  return (
    any !== undefined &&
    h("p", {}, `It flagged ${observed(share(any), any)} of the cases: ${each.join(", ")}.`)
  );
}

export function overall({ quality, classes }) {
  const rows = Object.entries(MEASURES).map(([name, [title, , meaning]]) => [
    [title, note(meaning)],
    estimate(quality.overall, name),
    estimate(quality.baseline, name),
  ]);
  return panel(
    "How it did on patients it had not seen",
    facts(
      HEADLINE.map((name) => [MEASURES[name][0], estimate(quality.overall, name)]),
      "figures",
    ),
    table(["Measure", "This model", "Always the commonest class"], rows, "estimates"),
    flagRates(quality.overall.flag_rates),
    note(
      `Measured by ${quality.protocol}. Ranges are 95% intervals.`,
      classes.length > 2 &&
        " Measures of one class against the rest are averaged over the classes.",
    ),
  );
}

export function subgroups(title, heading, groups) {
  const headings = [heading, "Cases", ...HEADLINE.map((name) => MEASURES[name][0])];
  const rows = groups.map(({ name, measures }) => [
    name,
    count(measures.rows),
    ...HEADLINE.map((measure) => estimate(measures, measure)),
  ]);
  return panel(title, table(headings, rows, "estimates"));
}
