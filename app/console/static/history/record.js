// One stored answer, shown as it was given. No model is asked again.

import { answerPanel } from "../answer/panel.js";
import { getCard, getRecord } from "../service/api.js";
import { h } from "../ui/dom.js";
import { callout } from "../ui/widgets.js";
import { outcomePanel } from "./outcome.js";

/** Stands in for a task that the service no longer has, with what the answer itself says. */
const removedTask = ({ task, result }) => ({
  name: task,
  title: task,
  classes: Object.keys(result.probabilities),
  fields: [],
  parts: [],
  unused: [],
  not_for: [],
});

export async function loadRecord(id, tasks, signal) {
  const record = await getRecord(id, signal);
  const known = tasks.find(({ name }) => name === record.task);
  const sameClasses = known?.classes.join() === Object.keys(record.result.probabilities).join();
  const inService = known?.model_versions[record.model] === record.model_version;
  return {
    task: inService || sameClasses ? known : removedTask(record),
    question: { ...record, features: record.input },
    answer: record.result,
    card: inService ? await getCard(record.task, record.model, signal) : null,
    outcome: record.outcome,
    stored: true,
    time: record.time,
    caller: record.user ?? record.caller,
  };
}

export function recordPanel(consultation, { actions, mayRecordOutcome }) {
  const retired = callout(
    "plain",
    "The model that gave this answer is no longer served",
    "Its answer and values are as they were stored. Labels and units are today’s.",
  );
  const title = h("p", { class: "task-of" }, consultation.task.title);
  const notice = [title, !consultation.card && retired];
  const below = !consultation.question.example && outcomePanel(consultation, mayRecordOutcome);
  return answerPanel(consultation, { actions, below, notice });
}
