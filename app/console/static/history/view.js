// History: find stored answers, and open one.

import { bringIntoView, fill, h } from "../ui/dom.js";
import { Slot } from "../ui/slot.js";
import { button, heading, note, panel, problem, waiting } from "../ui/widgets.js";
import { loadRecord, recordPanel } from "./record.js";
import { searchResults } from "./results.js";
import { SearchForm } from "./search.js";

export function historyView(tasks, session) {
  if (!session.audit) {
    const reason = "This service keeps no audit trail, so there are no answers to find.";
    return [heading("History"), panel("Nothing is stored", h("p", {}, reason))];
  }
  const mayRecordOutcome = session.rights.includes("outcomes");
  // Nothing is listed unasked: it would show patients whom the user has no need to see.
  const results = h(
    "div",
    { tabindex: -1 },
    note("Leave everything blank for the newest answers."),
  );
  const form = new SearchForm(tasks, search);
  const finding = h("div", { class: "stack" }, form.element, results);
  const opened = new Slot(h("div", { class: "result opened", tabindex: -1 }));

  function search() {
    fill(results, searchResults(form.query, tasks, open));
    bringIntoView(results);
  }

  function open(record, opener = document.activeElement) {
    const back = () =>
      button("Back to the list", () => {
        opened.show();
        finding.hidden = false;
        opener.focus();
      });
    finding.hidden = true;
    opened.load({
      meanwhile: waiting("Opening the answer…"),
      work: (signal) => loadRecord(record.id, tasks, signal),
      render: (consultation) => recordPanel(consultation, { actions: back(), mayRecordOutcome }),
      recover: (error) =>
        panel(
          "The answer",
          problem(error, () => open(record, opener)),
          back(),
        ),
    });
    bringIntoView(opened.element);
  }

  const scope = session.rights.includes("records")
    ? "Every answer that this service has given."
    : `The answers that were asked for as “${session.user ?? session.name}”.`;
  return [heading("History", scope), finding, opened.element];
}
