// The monitoring report on a task's live cases, and the alarms that wait to be acknowledged.

import { acknowledgeAlarm, getMonitoring } from "../service/api.js";
import { fill, h } from "../ui/dom.js";
import { Period } from "../ui/period.js";
import { Slot } from "../ui/slot.js";
import { labelled, note, panel, printButton, problem, select, waiting } from "../ui/widgets.js";
import { report } from "./sections.js";

const NO_GROUPS = ["", "All cases together"];

function waitingAlarm(task, alarm, onAcknowledged) {
  const outcome = new Slot();
  const onclick = () =>
    outcome.load({
      work: (signal) => acknowledgeAlarm(task.name, alarm.id, signal),
      render: onAcknowledged,
      recover: problem,
    });
  const attributes = { type: "button", "aria-label": `Acknowledge: ${alarm.title}`, onclick };
  return h(
    "div",
    { class: "title-bar part" },
    h("p", {}, h("b", {}, `${alarm.title}. `), alarm.message),
    h("button", attributes, "Acknowledge"),
    outcome.element,
  );
}

function waitingAlarms(task, alarms, onAcknowledged) {
  const unseen = alarms.filter(({ acknowledged }) => !acknowledged);
  if (!unseen.length) return null;
  const element = panel(
    "Waiting to be acknowledged",
    note("The report says what to do. To acknowledge an alarm records that you have seen it."),
    unseen.map((alarm) => waitingAlarm(task, alarm, onAcknowledged)),
  );
  element.classList.add("screen-only");
  return element;
}

export function monitoringView(task) {
  const slot = new Slot(h("div", { class: "stack", tabindex: -1 }));
  // The report counts days in UTC, so that it is the same wherever it is read.
  const period = new Period("Cases from", { inUtc: true });
  const grouping = select([NO_GROUPS]);

  function render({ report: written, alarms, group_names: groupNames }) {
    const chosen = grouping.value;
    const choices = [NO_GROUPS, ...groupNames.map((name) => [name, name])];
    fill(grouping, [...select(choices).options]).value = chosen;
    return [waitingAlarms(task, alarms, reload), report(written)];
  }

  function load() {
    slot.load({
      meanwhile: waiting("Working out the report…"),
      work: (signal) => getMonitoring(task.name, { ...period.bounds, by: grouping.value }, signal),
      render,
      recover: (error) => problem(error, load),
    });
  }

  function reload() {
    load();
    slot.element.focus({ preventScroll: true });
  }

  function onsubmit(event) {
    event.preventDefault();
    load();
  }

  const form = h(
    "form",
    { class: "panel options in-line", onsubmit },
    period.fields,
    labelled("By group", grouping),
    h("button", { class: "primary" }, "Show the report"),
    printButton(),
  );
  return { element: h("div", { class: "stack" }, form, slot.element), onShown: load };
}
