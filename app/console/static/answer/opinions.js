// Second opinions: every model of the task on one case, with any disagreement first.

import { getCard, predict } from "../service/api.js";
import { bringIntoView, h } from "../ui/dom.js";
import { counted, listed, percent, titled, words } from "../ui/format.js";
import { Slot } from "../ui/slot.js";
import { bullets, button, callout, note, panel, problem, table, waiting } from "../ui/widgets.js";
import { evidence } from "./evidence.js";
import { aboutModel, caseFlags, flagInWords, flagName, verdict } from "./flags.js";
import { scale, scaleKey, shownClass } from "./probability.js";

function agreement(task, opinions) {
  const saying = (name) =>
    opinions.filter(({ answer }) => answer.class === name).map(({ answer }) => answer.model);
  const given = task.classes.filter((name) => saying(name).length);
  if (given.length > 1) {
    const sides = given.map((name) => [h("b", {}, `${titled(name)}: `), listed(saying(name))]);
    return callout("caution", "The models disagree", bullets(sides));
  }
  const flagged = opinions.filter(({ answer }) => caseFlags(answer).length).length;
  const doubt =
    flagged === opinions.length ? "each is flagged" : `with flags on ${flagged} of them`;
  const all = opinions.length === 2 ? "Both" : `All ${opinions.length}`;
  const title = `${all} models answer “${words(given[0])}”`;
  return callout(
    flagged ? "caution" : "plain",
    flagged ? `${title}, but ${doubt}` : title,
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
    caseFlags(answer).map(flagName).join(", ") || "None",
  ]);
  const headings = ["Model", "Answer", `Probability of “${words(name)}”`, "Warnings"];
  return [table(headings, rows, { kind: "readings" }), scaleKey(first)];
}

function account(task, { answer, card }, stored) {
  return h(
    "article",
    { class: "opinion" },
    h("h3", {}, answer.model),
    h("p", {}, h("b", {}, verdict(answer))),
    caseFlags(answer).length > 0 &&
      h("div", { class: "doubts" }, bullets(caseFlags(answer).map(flagInWords))),
    aboutModel(answer, card),
    note(card.method),
    evidence(task, answer.explanation.evidence),
    h(
      "p",
      { class: "note source" },
      `Version ${answer.model_version}`,
      stored && [h("br"), answer.id],
    ),
  );
}

function findings(task, first, outcomes) {
  const opinions = [first, ...outcomes.filter(({ answer }) => answer)];
  return (
    opinions.length > 1 && [
      agreement(task, opinions),
      comparison(task, first.answer, opinions),
      h(
        "div",
        { class: "opinions" },
        opinions.map((opinion) => account(task, opinion, first.stored)),
      ),
    ]
  );
}

function silence(outcomes, retry) {
  const failed = outcomes.filter(({ error }) => error);
  if (!failed.length) return null;
  const title = `No answer from ${listed(failed.map(({ model }) => model))}`;
  return problem({ title, message: failed[0].error.message }, retry);
}

export function secondOpinions({ task, question, ...first }) {
  const others = task.models.filter((model) => model !== first.answer.model);
  if (!others.length) return null;
  const slot = new Slot(h("div", { class: "flow" }));
  const element = panel("Second opinions", slot.element);
  element.tabIndex = -1;
  // Each model is asked once, unless it fails, since every answer goes into the audit trail.
  const asked = new Map();

  async function hear(model) {
    try {
      const card = await getCard(task.name, model);
      return { model, card, answer: await predict({ ...question, model }) };
    } catch (error) {
      asked.delete(model);
      return { model, error };
    }
  }

  async function ask() {
    for (const model of others) if (!asked.has(model)) asked.set(model, hear(model));
    const loading = slot.load({
      meanwhile: waiting("Asking the other models…"),
      work: () => Promise.all(others.map((model) => asked.get(model))),
      render: (outcomes) => [silence(outcomes, ask), findings(task, first, outcomes)],
      recover: problem,
    });
    bringIntoView(element);
    if (await loading) bringIntoView(element);
  }

  slot.show(
    h(
      "div",
      { class: "actions unasked" },
      button(`Ask the ${counted(others.length, "other model")}`, ask),
      note("See whether they agree, and why."),
    ),
  );
  return { element, ask };
}
