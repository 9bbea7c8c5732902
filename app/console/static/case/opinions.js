// Second opinions: every model of the task on one case, with any disagreement first.

import { getCard, predict } from "../api.js";
import { h } from "../dom.js";
import { count, counted, listed, percent, titled, words } from "../format.js";
import { Slot } from "../slot.js";
import { bullets, button, callout, note, panel, problem, table, waiting } from "../widgets.js";
import { evidence } from "./evidence.js";
import { flagList, flagName, verdict } from "./flags.js";
import { scale, scaleKey, shownClass } from "./probability.js";

function agreement(task, opinions) {
  const saying = (name) =>
    opinions.filter(({ answer }) => answer.class === name).map(({ answer }) => answer.model);
  const given = task.classes.filter((name) => saying(name).length);
  if (given.length > 1) {
    const sides = given.map((name) => [h("b", {}, `${titled(name)}: `), listed(saying(name))]);
    return callout("caution", "The models disagree", bullets(sides));
  }
  const flagged = opinions.filter(({ answer }) => answer.review.length).length;
  const title = `All ${opinions.length} models answer “${words(given[0])}”`;
  return callout(
    flagged ? "caution" : "plain",
    flagged ? `${title}, but ${count(flagged)} of them ask${flagged > 1 ? "" : "s"} for review` : title,
    "Models that learnt from the same patients can be wrong together.",
  );
}

function comparison(task, first, opinions) {
  const name = shownClass(task, first);
  const rows = opinions.map(({ answer }) => [
    answer.model,
    [verdict(answer), answer.class !== first.class && h("b", { class: "chip differs" }, "Differs")],
    h(
      "div",
      { class: "reading" },
      h("b", {}, percent(answer.probabilities[name])),
      scale(answer, name),
    ),
    answer.review.map(flagName).join(", ") || "None",
  ]);
  const headings = ["Model", "Answer", `Probability of “${words(name)}”`, "Flags"];
  return [table(headings, rows, "readings"), scaleKey(first)];
}

function account(task, { answer, card }) {
  return h(
    "article",
    { class: "opinion" },
    h("h3", {}, answer.model),
    h("p", {}, h("b", {}, verdict(answer))),
    answer.review.length + card.warnings.length > 0 &&
      h("div", { class: "doubts" }, flagList(task, answer), bullets(card.warnings)),
    note(card.method),
    evidence(task, answer.explanation.evidence),
    h("p", { class: "note source" }, `Version ${answer.model_version}`, h("br"), answer.id),
  );
}

export function opinionsPanel({ task, question, ...first }) {
  const others = task.models.filter((model) => model !== first.answer.model);
  if (!others.length) return null;
  const slot = new Slot(h("div", { class: "flow", tabindex: -1 }));
  // Kept across a retry, so that no model's answer goes into the audit trail twice.
  const heard = new Map();

  async function hear(model, signal) {
    if (!heard.has(model)) {
      const card = await getCard(task.name, model, signal);
      heard.set(model, { card, answer: await predict({ ...question, model }, signal) });
    }
    return heard.get(model);
  }

  function render(outcomes) {
    const opinions = [first, ...outcomes.flatMap((outcome) => outcome.value ?? [])];
    const silent = others.filter((model) => !heard.has(model));
    const failure = outcomes.find((outcome) => outcome.reason)?.reason;
    return [
      failure && problem({ title: `No answer from ${listed(silent)}`, message: failure.message }, ask),
      opinions.length > 1 && [
        agreement(task, opinions),
        comparison(task, first.answer, opinions),
        h("div", { class: "opinions" }, opinions.map((opinion) => account(task, opinion))),
      ],
    ];
  }

  function ask() {
    slot.load({
      meanwhile: waiting("Asking the other models…"),
      work: (signal) => Promise.allSettled(others.map((model) => hear(model, signal))),
      render,
      recover: problem,
    });
    slot.element.focus();
  }

  slot.show(
    h(
      "div",
      { class: "actions unasked" },
      button(`Ask the ${counted(others.length, "other model")}`, ask),
      note("See whether different methods agree on this case, and each one’s evidence."),
    ),
  );
  return panel("Second opinions", slot.element);
}
