// The list of tasks, and what stands in for a task that has no model.

import { templateButton } from "../file/download.js";
import { h } from "../ui/dom.js";
import { counted, listed, words } from "../ui/format.js";
import { facts, note, panel } from "../ui/widgets.js";

function taskLink(task) {
  const models = task.models.length ? counted(task.models.length, "model") : "No model yet";
  return h(
    "a",
    { class: `panel task ${task.models.length ? "" : "untrained"}`, href: `#/${task.name}/case` },
    h("h2", {}, task.title),
    h("p", {}, task.description),
    note(`${counted(task.fields.length, "field")} · ${models}`),
  );
}

export function homeView(tasks) {
  const trainedFirst = [...tasks].sort((a, b) => !a.models.length - !b.models.length);
  return [
    h(
      "div",
      { class: "welcome" },
      h("h1", { tabindex: -1 }, "Choose a clinical question"),
      h("p", {}, "Enter what you measured. Each answer comes with its reasons and its doubts."),
    ),
    h("div", { class: "tiles" }, trainedFirst.map(taskLink)),
  ];
}

export function untrainedView(task) {
  const commands = `clinfer train ${task.name} --data FILE --out DIR\nclinfer serve --models DIR`;
  return panel(
    "This task has no model yet",
    h("p", {}, "It cannot answer until it has learnt from your clinic’s own labelled cases."),
    h(
      "ol",
      { class: "steps" },
      h(
        "li",
        {},
        "Fill in the template, one case a row. Add a column ",
        h("code", {}, "label"),
        ` that holds ${listed(task.classes.map(words), "disjunction")}, and a column `,
        h("code", {}, "patient"),
        " if anyone has more than one row.",
        templateButton(task),
      ),
      h("li", {}, "Ask your administrator to run:", h("pre", {}, commands)),
    ),
    h("h3", {}, "What it will ask for"),
    facts(
      task.fields.map((field) => [field.label, field.unit ?? ""]),
      "values",
    ),
  );
}
