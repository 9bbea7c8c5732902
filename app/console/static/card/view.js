// The model card: what a model is for, how well it did, and what it learnt from.

import { getCard } from "../api.js";
import { h } from "../dom.js";
import { count, titled } from "../format.js";
import { cautions, intendedUse, notFor } from "../scope.js";
import { Slot } from "../slot.js";
import { modelChoices } from "../task.js";
import { button, facts, labelled, listUnder, panel, problem, select, waiting } from "../widgets.js";
import { curves } from "./curves.js";
import { overall, subgroups } from "./measures.js";

const named = (values) =>
  Object.entries(values)
    .map(([name, value]) => `${name} ${value.toPrecision ? Number(value.toPrecision(6)) : value}`)
    .join(", ");

function purpose(card) {
  return panel(
    `${card.model}, version ${card.model_version}`,
    cautions(card),
    h("p", {}, card.method),
    h("div", { class: "halves" }, intendedUse(card), notFor(card)),
  );
}

function data({ cohort, classes }) {
  const pairs = [
    ["Cohort", cohort.name],
    ["Size", `${count(cohort.rows)} cases from ${count(cohort.patients)} patients`],
    ["Classes", classes.map((name) => `${titled(name)} ${count(cohort.classes[name])}`).join(", ")],
    ["Source", cohort.source],
    ["Credit", cohort.credit],
    ["Licence", cohort.licence],
  ];
  return panel(
    "What it learnt from",
    facts(pairs.filter(([, value]) => value)),
    listUnder("Known faults of the data", cohort.faults),
    listUnder("Set aside", cohort.set_aside),
  );
}

function making({ provenance }) {
  const pairs = [
    ["Recalibrated from", provenance.recalibrated_from],
    ["Data SHA-256", provenance.data_sha256],
    ["Seed", String(provenance.seed)],
    ["Settings", named(provenance.settings)],
    ["Libraries", named(provenance.libraries)],
  ];
  return panel("How it was made", facts(pairs.filter(([, value]) => value)));
}

function render(card) {
  const { by_age: byAge, by_missing: byMissing } = card.quality;
  return [
    purpose(card),
    overall(card),
    curves(card.quality.curves),
    subgroups("When fields are missing", "Fields", byMissing),
    byAge && subgroups("By age", "Age", byAge),
    data(card),
    making(card),
  ];
}

export function cardView(task) {
  const slot = new Slot(h("div", { class: "stack" }));
  const model = select(modelChoices(task), { onchange: load });

  function load() {
    slot.load({
      meanwhile: waiting("Loading the model card…"),
      work: (signal) => getCard(task.name, model.value, signal),
      render,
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
