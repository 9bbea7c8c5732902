// The model card: what a model is for, how well it did, and what it learnt from.

import { getCardReport } from "../service/api.js";
import { modelChoices } from "../task.js";
import { h } from "../ui/dom.js";
import { Slot } from "../ui/slot.js";
import { button, labelled, problem, select, waiting } from "../ui/widgets.js";
import { report } from "./sections.js";

export function cardView(task) {
  const slot = new Slot();
  const model = select(modelChoices(task), { onchange: load });

  function load() {
    slot.load({
      meanwhile: waiting("Loading the model card…"),
      work: (signal) => getCardReport(task.name, model.value, signal),
      render: report,
      recover: (error) => problem(error, load),
    });
  }

  load();
  return h(
    "div",
    { class: "stack" },
    h(
      "div",
      { class: "toolbar" },
      labelled("Model", model),
      button("Print", () => print()),
    ),
    slot.element,
  );
}
