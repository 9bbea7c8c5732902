// The answers that a search found, newest first, a page at a time.

import { caseFlags, flagName, verdict } from "../answer/flags.js";
import { whoseCase } from "../case/identity.js";
import { searchRecords } from "../service/api.js";
import { h } from "../ui/dom.js";
import { counted, moment } from "../ui/format.js";
import { Slot } from "../ui/slot.js";
import { button, note, problem, waiting } from "../ui/widgets.js";

function entry(record, tasks, onOpen) {
  const task = tasks.find(({ name }) => name === record.task);
  const standing = record.model === task?.default_model ? "" : ", not the model in service";
  const warnings = caseFlags(task, record.result).map(flagName).join(", ");
  return h(
    "li",
    {},
    h(
      "div",
      {},
      button(whoseCase(record) || "No patient or reference", () => onOpen(record), "link"),
      note(moment(record.time)),
    ),
    h("div", {}, task?.title ?? record.task, note(`By ${record.model}${standing}`)),
    h(
      "div",
      {},
      h("b", { class: warnings && "tone-caution" }, verdict(task, record.result)),
      warnings && note(warnings),
    ),
  );
}

const nothingFound = () =>
  h(
    "div",
    { class: "empty", role: "status" },
    h("strong", {}, "No answer matches"),
    "An ID or reference must be typed whole, exactly as it was given.",
  );

export function searchResults(query, tasks, onOpen) {
  const list = h("ul", { class: "records" });
  const end = new Slot();

  function addPage({ results, next }) {
    const entries = results.map((record) => entry(record, tasks, onOpen));
    const isLaterPage = list.childElementCount > 0;
    list.append(...entries);
    if (isLaterPage) entries[0]?.querySelector("button").focus();
    if (!list.childElementCount) return nothingFound();
    const count = counted(list.childElementCount, "answer");
    return h(
      "div",
      { class: "actions" },
      h("p", { class: "note", role: "status" }, next ? `The newest ${count}.` : `${count} in all.`),
      next && button("Show older ones", () => load(next)),
    );
  }

  function load(cursor) {
    end.load({
      meanwhile: waiting("Searching…"),
      work: (signal) => searchRecords({ ...query, cursor }, signal),
      render: addPage,
      recover: (error) => problem(error, () => load(cursor)),
    });
  }

  load();
  return h("section", { class: "panel" }, h("h2", {}, "Answers"), list, end.element);
}
