// One case: the form, and beside it the answer to exactly the values that the form holds.

import { secondOpinions } from "../answer/opinions.js";
import { answerPanel } from "../answer/panel.js";
import { getCard, getSession, getTask, predict } from "../service/api.js";
import { ServiceError } from "../service/http.js";
import { inputsOf, leastNeeded } from "../task/fields.js";
import { intendedUse, notFor } from "../task/scope.js";
import { ask } from "../ui/dialog.js";
import { bringIntoView, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { Slot } from "../ui/slot.js";
import { button, panel, problem, waiting } from "../ui/widgets.js";
import { askAboutCarryover, carriedOver } from "./carryover.js";
import { CaseForm } from "./form.js";

function introduction(task, status) {
  return panel(
    "The answer",
    h("div", { class: "empty" }, h("strong", { role: "status" }, status), leastNeeded(task)),
    intendedUse(task),
    notFor(task),
  );
}

/** The service can change while the page is open: its models, a field's unit, what it stores. */
async function consult(drawn, question, signal) {
  const [task, session] = await Promise.all([getTask(drawn.name, signal), getSession(signal)]);
  const meaning = (each) => JSON.stringify([each.classes, inputsOf(each)]);
  if (meaning(task) !== meaning(drawn)) {
    throw new ServiceError("This task has changed", "Reload the page to get its new form.");
  }
  const card = await getCard(task.name, task.default_model, signal);
  const answer = await predict(question, signal);
  if (answer.model_version !== card.model_version) {
    throw new ServiceError("The model was replaced just now", "Ask again.");
  }
  return { task, question, card, answer, stored: session.audit, time: new Date() };
}

function refusal(task, faults, unplaced) {
  const marked = faults.length - unplaced.length;
  const messages = unplaced.map((fault) =>
    fault.code === "too_few_features" ? leastNeeded(task) : fault.message,
  );
  if (marked) messages.unshift(`Correct the ${counted(marked, "marked field")} and ask again.`);
  return { title: "No answer was given", message: messages.join(" ") };
}

const mayReplaceCase = () =>
  ask("Replace this case with an example?", h("p", {}, "What you have typed will be lost."), [
    ["", "Keep my case"],
    ["replace", "Replace it"],
  ]);

export function caseView(task) {
  const result = new Slot(h("div", { class: "result", tabindex: -1 }));
  const form = new CaseForm(task, { onChange, onSubmit, onExample, onNewPatient });
  // What the result shows: "nothing", "waiting", "answer" or "problem".
  let showing = "nothing";
  // The last case that was sent, even if no answer came: its values are as much its patient's.
  let lastAsked = null;

  function showIntroduction(status = "The answer will appear here.") {
    showing = "nothing";
    result.show(introduction(task, status));
  }

  function onChange() {
    if (showing === "answer") showIntroduction("The case has changed, so its answer was cleared.");
    else if (showing !== "nothing") showIntroduction();
  }

  function onNewPatient() {
    lastAsked = null;
    showIntroduction();
    form.clear();
    form.focus();
  }

  async function onExample() {
    if (form.isTypedIn && !(await mayReplaceCase())) return;
    lastAsked = null;
    form.loadExample();
  }

  function render(consultation) {
    showing = "answer";
    form.showFaults([]);
    const opinions = secondOpinions(consultation);
    const actions = [
      button("New patient", onNewPatient),
      opinions && button("Second opinions", opinions.ask),
    ];
    const goToField = (name) => form.focus(name);
    return answerPanel(consultation, { actions, goToField, below: opinions?.element });
  }

  function recover(error, askedBefore) {
    showing = "problem";
    if (!error.faults?.some((fault) => fault.field)) {
      return panel("The answer", problem(error, onSubmit));
    }
    lastAsked = askedBefore; // To correct what was refused is not to begin another case.
    return panel("The answer", problem(refusal(task, error.faults, form.showFaults(error.faults))));
  }

  async function isOneCase() {
    const carried = carriedOver(task, lastAsked, form.question);
    if (!carried) return true;
    const choice = await askAboutCarryover(task, lastAsked, carried);
    if (choice) lastAsked = null;
    if (choice === "remove") form.remove(carried);
    return choice === "keep";
  }

  async function onSubmit() {
    if (!(await isOneCase()) || showing === "waiting") return;
    showing = "waiting";
    const askedBefore = lastAsked;
    lastAsked = form.question;
    const loading = result.load({
      meanwhile: panel("The answer", waiting("Working it out…")),
      work: (signal) => consult(task, form.question, signal),
      render,
      recover: (error) => recover(error, askedBefore),
    });
    bringIntoView(result.element);
    const isShown = await loading;
    if (isShown && !form.element.querySelector("[aria-invalid]")) bringIntoView(result.element);
  }

  showIntroduction();
  return { element: h("div", { class: "workspace" }, form.element, result.element) };
}
