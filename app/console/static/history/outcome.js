// What turned out to be true of a stored case, and the form that records or corrects it.

import { getRecord, postOutcome } from "../service/api.js";
import { ask } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { day, moment, titled } from "../ui/format.js";
import { dateInput } from "../ui/period.js";
import { Slot } from "../ui/slot.js";
import { button, labelled, note, panel, problem, select, waiting } from "../ui/widgets.js";

function current(outcome) {
  if (!outcome) return h("p", {}, "None is recorded.");
  const { label, date, months, time, user, caller } = outcome;
  return [
    h(
      "p",
      {},
      h("b", {}, titled(label)),
      `, as of ${day(date)}`,
      months !== null && `, at ${months} months`,
    ),
    note(`Recorded ${moment(time)} by ${user ?? caller}.`),
  ];
}

const mayWithdraw = () =>
  ask("Withdraw this outcome?", h("p", {}, "The case will count as having none."), [
    ["", "Keep it"],
    ["withdraw", "Withdraw it"],
  ]);

const monthsInput = ({ columns }) =>
  h("input", { type: "number", min: 0, step: "any", required: !columns.followed_up });

function outcomeForm(task, outcome, onSend) {
  // Nothing is chosen at first, so that the model's answer is never confirmed by a slip.
  const label = select([["", "Choose…"], ...task.classes.map((name) => [name, titled(name)])], {
    required: true,
  });
  const date = dateInput();
  const months = task.horizon_months && monthsInput(task);

  function onsubmit(event) {
    event.preventDefault();
    const followed = months?.value ? months.valueAsNumber : undefined;
    onSend({ label: label.value, date: date.value || undefined, months: followed });
  }

  const change = months ? "Update" : "Correct";
  const withdraw = async () => (await mayWithdraw()) && onSend({ withdraw: true });
  return h(
    "form",
    { class: "options in-line", autocomplete: "off", onsubmit },
    labelled(months ? "At the last follow-up" : "Confirmed diagnosis", label),
    months && labelled("Months to the first event, or followed without one", months),
    labelled("Confirmed on, if not today", date),
    h("button", { class: "primary" }, `${outcome ? change : "Record"} the outcome`),
    outcome && button("Withdraw", withdraw),
  );
}

export function outcomePanel({ task, answer, outcome }, mayRecord) {
  const shown = h("div", { role: "status", tabindex: -1 });
  const form = h("div");
  const progress = new Slot();

  function show(now) {
    fill(shown, current(now));
    fill(form, mayRecord && outcomeForm(task, now, send));
  }

  function send(stated) {
    progress.load({
      meanwhile: waiting("Recording…"),
      async work(signal) {
        await postOutcome(task.name, { prediction: answer.id, ...stated }, signal);
        return (await getRecord(answer.id, signal)).outcome;
      },
      render(now) {
        show(now);
        shown.focus();
      },
      recover: (error) => problem(error, () => send(stated)),
    });
  }

  show(outcome);
  return panel("Outcome", shown, form, progress.element);
}
