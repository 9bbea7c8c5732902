// Starts the console, shows the view that the address names, and forgets it on leaving or locking.

import { currentAddress } from "./address.js";
import { historyView } from "./history/view.js";
import { getSession, getTasks } from "./service/api.js";
import { abandonRequests } from "./service/http.js";
import { forgetKey } from "./service/key.js";
import { homeView } from "./task/list.js";
import { visitTask } from "./task/page.js";
import { dismissDialogs } from "./ui/dialog.js";
import { h } from "./ui/dom.js";
import { Slot } from "./ui/slot.js";
import { button, problem, waiting } from "./ui/widgets.js";

const main = new Slot(document.querySelector("main"));
// Whatever is typed or answered hangs from here, so that dropping it leaves nothing of a patient.
let visit = null;

function leave() {
  visit = null;
  abandonRequests();
  dismissDialogs();
  document.title = "clinfer";
}

function begin([tasks, session]) {
  const address = currentAddress();
  if (address.view === "history") {
    document.title = "History - clinfer";
    return historyView(tasks, session);
  }
  const task = tasks.find(({ name }) => name === address.task);
  if (!task) return homeView(tasks);
  visit = { task: task.name, draw: visitTask(task, session) };
  return visit.draw();
}

async function navigate() {
  if (visit && visit.task === currentAddress().task) {
    dismissDialogs();
    main.show(visit.draw());
  } else {
    leave();
    await main.load({
      meanwhile: waiting("Loading…"),
      work: (signal) => Promise.all([getTasks(signal), getSession(signal)]),
      render: begin,
      recover: (error) => [h("h1", {}, "The console cannot start"), problem(error, navigate)],
    });
  }
  main.element.querySelector("h1")?.focus();
}

/** It needs nothing from the service, so it works while that hangs. */
function lock() {
  leave();
  forgetKey();
  main.show(
    h(
      "div",
      { class: "welcome flow" },
      h("h1", { tabindex: -1 }, "Locked"),
      h("p", {}, "This page has forgotten its key, and every case and file."),
      button("Start again", navigate, "primary"),
    ),
  );
  main.element.querySelector("h1").focus();
}

document.getElementById("lock").addEventListener("click", lock);
// The Back button can otherwise bring a page back as it was left.
addEventListener("pagehide", lock);
addEventListener("hashchange", navigate);
navigate();
