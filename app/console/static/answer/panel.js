// The answer: doubts first, then the class, how likely it is, and why.

import { fieldOf, inputsOf, valueWithUnit } from "../task.js";
import { h } from "../ui/dom.js";
import { fixed, titled, words } from "../ui/format.js";
import { button, callout, facts, note, part, table } from "../ui/widgets.js";
import { contributions } from "./contributions.js";
import { flagList, verdict } from "./flags.js";
import { gaps } from "./gaps.js";
import { probability } from "./probability.js";
import { cautions, notFor } from "./scope.js";

// Past this, the answer prints in smaller type. A class takes a line in each of two tables.
const ROOMY_PAGE_LINES = 14;

function doubts({ task, answer, card }) {
  return [
    answer.review.length > 0 &&
      callout("caution review", "Needs review: do not rely on this answer", flagList(task, answer)),
    cautions(card),
  ];
}

function band({ task, answer }) {
  const grade = task.band && answer[`${task.band.field}_band`];
  if (!grade) return null;
  const { label } = fieldOf(task, task.band.field);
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

/** On paper, this stands in for the form. */
function entered({ task, question }) {
  const given = inputsOf(task).filter((field) => Object.hasOwn(question.features, field.name));
  const pairs = given.map((field) => [
    field.label,
    valueWithUnit(field, question.features[field.name]),
  ]);
  return h("div", { class: "print-only" }, part("Entered", facts(pairs, "values")));
}

function record({ answer }) {
  const time = new Date().toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const pairs = [
    ["Record", answer.id],
    ["Model", `${answer.model}, version ${answer.model_version}`],
    ["Answered", time],
  ];
  return facts(pairs, "record");
}

export function answerPanel(consultation, { goToField, askOthers }) {
  const { task, answer } = consultation;
  const lengthy = task.fields.length + 2 * task.classes.length > ROOMY_PAGE_LINES;
  const flagged = answer.review.length > 0;
  return h(
    "section",
    { class: `panel answer ${flagged ? "flagged" : ""} ${lengthy ? "lengthy" : ""}` },
    h(
      "div",
      { class: "title-bar" },
      h("h2", {}, "The answer", answer.reference && ` for ${answer.reference}`),
      askOthers && button("Second opinions", askOthers),
      button("Print", () => print()),
    ),
    doubts(consultation),
    h(
      "div",
      { class: "headline" },
      h("p", { class: "verdict" }, verdict(answer)),
      !flagged && h("span", { class: "chip" }, "No review flags"),
    ),
    band(consultation),
    probability(consultation),
    entered(consultation),
    gaps(consultation, goToField),
    h(
      "div",
      { class: "reasons" },
      contributions(consultation),
      likeness(consultation),
      notFor(task),
    ),
    record(consultation),
  );
}
