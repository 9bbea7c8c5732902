// One visit to a task: its heading, its tabs and what is typed under them.

import { addressOf, currentAddress } from "../address.js";
import { caseView } from "../case/view.js";
import { fileView } from "../file/view.js";
import { cardView } from "../report/card.js";
import { monitoringView } from "../report/monitoring.js";
import { h } from "../ui/dom.js";
import { heading } from "../ui/widgets.js";
import { untrainedView } from "./list.js";

// `build` gives { element, onShown }. `onShown` is optional, and is called at every showing.
// A view with a `right` reads the audit trail, and is offered only where both are there.
const VIEWS = [
  { name: "case", title: "One case", build: caseView },
  { name: "file", title: "A file of cases", build: fileView },
  { name: "card", title: "Model card", build: cardView },
  { name: "monitoring", title: "Monitoring", build: monitoringView, right: "monitoring" },
];

/** Gives a function that draws the view in the address. Views live as long as that function. */
export function visitTask(task, session) {
  const isAllowed = ({ right }) => !right || (session.audit && session.rights.includes(right));
  const views = VIEWS.filter(isAllowed);
  // Kept, so that a look at the model card does not lose a half-typed case.
  const built = new Map();

  function content(view) {
    if (!task.models.length) return untrainedView(task);
    if (!built.has(view)) built.set(view, view.build(task));
    const { element, onShown } = built.get(view);
    onShown?.();
    return element;
  }

  return () => {
    const shown = views.find(({ name }) => name === currentAddress().view) ?? views[0];
    const tab = (view) => {
      const href = addressOf({ task: task.name, view: view.name });
      return h("a", { href, "aria-current": view === shown && "page" }, view.title);
    };
    document.title = `${task.title}: ${shown.title} - clinfer`;
    const tabs = h("nav", { class: "tabs", "aria-label": "Task" }, views.map(tab));
    return [heading(task.title, task.description, task.models.length > 0 && tabs), content(shown)];
  };
}
