// Second opinions: every model of the task on one case, with any disagreement first.

import { getCard, predict } from "../service/api.js";
import { chanceOf, hasHorizon } from "../task/horizon.js";
import { bringIntoView, h } from "../ui/dom.js";
import { counted, listed, percent, percentRange, titled, words } from "../ui/format.js";
import { Slot } from "../ui/slot.js";
import { bullets, button, callout, note, panel, problem, table, waiting } from "../ui/widgets.js";
import { evidence } from "./evidence.js";
import { aboutModel, caseFlags, flagInWords, flagName, verdict } from "./flags.js";
import { scale, scaleKey, shownClass } from "./probability.js";

const TOGETHER = "Models that learnt from the same patients can be wrong together.";

function spreadOfRisks(task, opinions) {
  const risks = opinions.map(({ answer }) => answer.probabilities[task.classes[1]]);
  const range = percentRange({ low: Math.min(...risks), high: Math.max(...risks) });
  return callout("plain", `The models put the risk at ${range}`, TOGETHER);
}

function agreement(task, opinions) {
  if (hasHorizon(task)) return spreadOfRisks(task, opinions);
  const saying = (name) =>
    opinions.filter(({ answer }) => answer.class === name).map(({ answer }) => answer.model);
  const given = task.classes.filter((name) => saying(name).length);
  if (given.length > 1) {
    const sides = given.map((name) => [h("b", {}, `${titled(name)}: `), listed(saying(name))]);
    return callout("caution", "The models disagree", bullets(sides));
  }
  const flagged = opinions.filter(({ answer }) => caseFlags(task, answer).length).length;
  const doubt =
    flagged === opinions.length ? "each is flagged" : `with flags on ${flagged} of them`;
  const all = opinions.length === 2 ? "Both" : `All ${opinions.length}`;
  const title = `${all} models answer “${words(given[0])}”`;
  return callout(
    flagged ? "caution" : "plain",
    flagged ? `${title}, but ${doubt}` : title,
    TOGETHER,
  );
}

function comparison(task, first, opinions) {
  const name = shownClass(task, first);
  const differs = (answer) => !hasHorizon(task) && answer.class !== first.class;
  const chance = chanceOf(task, name);
  const rows = opinions.map(({ answer }) => [
    answer.model,
    [verdict(task, answer), differs(answer) && h("b", { class: "chip differs" }, "Differs")],
    h(
      "div",
      { class: "reading" },
      h("b", {}, percent(answer.probabilities[name])),
      scale(task, answer, name),
    ),
    caseFlags(task, answer).map(flagName).join(", ") || "None",
  ]);
  const headings = ["Model", "Answer", chance[0].toUpperCase() + chance.slice(1), "Warnings"];
  return [table(headings, rows, { kind: "readings" }), scaleKey(task, first)];
}

function account(task, { answer, card }, stored) {
  return h(
    "article",
    { class: "opinion" },
    h("h3", {}, answer.model),
    h("p", {}, h("b", {}, verdict(task, answer))),
    caseFlags(task, answer).length > 0 &&
      h("div", { class: "doubts" }, bullets(caseFlags(task, answer).map(flagInWords))),
    aboutModel(task, answer, card),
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
