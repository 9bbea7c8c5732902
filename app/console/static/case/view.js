// One case: the form, and beside it the answer to exactly the values that the form holds.

import { secondOpinions } from "../answer/opinions.js";
import { answerPanel } from "../answer/panel.js";
import { intendedUse, notFor } from "../answer/scope.js";
import { getCard, getTask, predict, ServiceError } from "../service/api.js";
import { inputsOf } from "../task.js";
import { h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { Slot } from "../ui/slot.js";
import { panel, problem, waiting } from "../ui/widgets.js";
import { CaseForm, leastNeeded } from "./form.js";

function introduction(task, status) {
  return panel(
    "The answer",
    h("div", { class: "empty" }, h("strong", { role: "status" }, status), leastNeeded(task)),
    intendedUse(task),
    notFor(task),
  );
}

/** Models can be replaced while the page is open, and with them a field's unit or meaning. */
async function consult(drawn, question, signal) {
  const task = await getTask(drawn.name, signal);
  const meaning = (each) => JSON.stringify([each.classes, inputsOf(each)]);
  if (meaning(task) !== meaning(drawn)) {
    throw new ServiceError("This task has changed", "Reload the page to get its new form.");
  }
  const card = await getCard(task.name, task.default_model, signal);
  const answer = await predict({ ...question, model: card.model }, signal);
  return { task, question, card, answer };
}

function refusal(task, faults, unplaced) {
  const marked = faults.length - unplaced.length;
  const messages = unplaced.map((fault) =>
    fault.code === "too_few_features" ? leastNeeded(task) : fault.message,
  );
  if (marked) messages.unshift(`Correct the ${counted(marked, "marked field")} and ask again.`);
  return { title: "No answer was given", message: messages.join(" ") };
}

export function caseView(task) {
  const result = new Slot(h("div", { class: "result", tabindex: -1 }));
  const form = new CaseForm(task, { onChange, onSubmit });
  // Each question goes into the audit trail, so the same one is not asked twice.
  let asked = false;

  function onChange() {
    if (asked) result.show(introduction(task, "The case has changed, so its answer was cleared."));
    else if (result.element.querySelector("[role=alert]")) reset();
    asked = false;
  }

  function reset() {
    result.show(introduction(task, "The answer will appear here."));
  }

  function render(consultation) {
    form.showFaults([]);
    const opinions = secondOpinions(consultation);
    const actions = { goToField: (name) => form.focus(name), askOthers: opinions?.ask };
    return [answerPanel(consultation, actions), opinions?.element];
  }

  function recover(error) {
    asked = false;
    if (!error.faults?.some((fault) => fault.field)) {
      return panel("The answer", problem(error, onSubmit));
    }
    return panel("The answer", problem(refusal(task, error.faults, form.showFaults(error.faults))));
  }

  async function onSubmit() {
    if (!asked) {
      asked = true;
      const meanwhile = panel("The answer", waiting("Working it out…"));
      const work = (signal) => consult(task, form.question, signal);
      if (!(await result.load({ meanwhile, work, render, recover }))) return;
    }
    if (!form.element.querySelector("[aria-invalid]")) bringIntoView(result.element);
  }

  reset();
  return h("div", { class: "workspace" }, form.element, result.element);
}

/** The top of the answer, where its flags are, is what must be seen. */
function bringIntoView(element) {
  const { top } = element.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) element.scrollIntoView();
  element.focus({ preventScroll: true });
}
