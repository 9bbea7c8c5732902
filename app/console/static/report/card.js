// The model card: what a model is for, how well it did, and what it learnt from.

import { getCardReport } from "../service/api.js";
import { ModelChoice } from "../task/model.js";
import { h } from "../ui/dom.js";
import { Slot } from "../ui/slot.js";
import { printButton, problem, waiting } from "../ui/widgets.js";
import { report } from "./sections.js";

export function cardView(task) {
  const slot = new Slot();
  const model = new ModelChoice(task, load);

  function load() {
    slot.load({
      meanwhile: waiting("Loading the model card…"),
      work: (signal) => getCardReport(task.name, model.name, signal),
      render: report,
      recover: (error) => problem(error, load),
    });
  }

  const toolbar = h("div", { class: "toolbar" }, model.element, printButton());
  return {
    element: h("div", { class: "stack" }, toolbar, slot.element),
    onShown() {
      model.meetAddress();
      load();
    },
  };
}
