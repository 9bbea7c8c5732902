// The answer: doubts first, then the class or the risk, how likely it is, and why.

import { whoseCase } from "../case/identity.js";
import { labelOf } from "../task/fields.js";
import { hasHorizon } from "../task/horizon.js";
import { notFor } from "../task/scope.js";
import { h } from "../ui/dom.js";
import { fixed, titled, words } from "../ui/format.js";
import {
  callout,
  note,
  part,
  printButton,
  table,
  titleBar,
  withRunningHead,
} from "../ui/widgets.js";
import { contributions } from "./contributions.js";
import { aboutModel, caseFlags, verdict, warning } from "./flags.js";
import { gaps } from "./gaps.js";
import { probability } from "./probability.js";
import { entered, record } from "./values.js";

// Past this, the answer prints in smaller type. A class takes a line in each of two tables.
const ROOMY_PAGE_LINES = 14;

function band({ task, answer }) {
  const grade = task.band && answer[`${task.band.field}_band`];
  if (!grade) return null;
  const label = labelOf(task, task.band.field);
  return note(`Grade by ${label} alone: `, h("b", {}, words(grade)), ". A rule, not a prediction.");
}

function likeness({ task, answer: { scores } }) {
  const rows = task.classes.map((name) => [
    titled(name),
    fixed(scores.distance[name]),
    fixed(scores.similarity[name]),
  ]);
  return part(
    "Likeness to each class’s average case",
    table(["Class", `Distance (${scores.metric})`, "Similarity"], rows, { textColumns: 1 }),
    note("A smaller distance is closer. Similarity runs from −1, opposite, to 1, alike."),
  );
}

/**
 * `actions` go in its title bar, `notice` at its top and `below` under it. `goToField` is given
 * where the answer stands beside its form.
 */
export function answerPanel(consultation, { actions, notice, below, goToField }) {
  const { task, question, answer, card } = consultation;
  const lengthy = task.fields.length + 2 * task.classes.length > ROOMY_PAGE_LINES;
  const flagged = caseFlags(task, answer).length > 0;
  const whose = whoseCase(question);
  const title = whose ? `The answer for ${whose}` : "The answer";
  const panel = h(
    "section",
    { class: `panel answer ${flagged ? "flagged" : ""} ${lengthy ? "lengthy" : ""}` },
    titleBar(title, actions, printButton()),
    question.example && callout("example", "Made-up values: this is not a patient’s answer"),
    notice,
    warning(task, answer),
    h(
      "div",
      { class: "headline" },
      h("p", { class: "verdict" }, verdict(task, answer)),
      !answer.review.length && h("span", { class: "chip" }, "No review flags"),
    ),
    // What a risk is of must follow it at once.
    hasHorizon(task) && probability(consultation),
    aboutModel(task, answer, card),
    band(consultation),
    !hasHorizon(task) && probability(consultation),
    entered(consultation, { besideForm: Boolean(goToField) }),
    gaps(consultation, goToField),
    h(
      "div",
      { class: "reasons" },
      answer.explanation && contributions(consultation),
      !hasHorizon(task) && likeness(consultation),
      notFor(task),
    ),
    record(consultation),
  );
  const head = `${title}. ${task.title}, model ${answer.model}, version ${answer.model_version}`;
  return withRunningHead(
    h("p", { class: "note print-only" }, head),
    h("div", { class: "stack" }, panel, below),
  );
}
