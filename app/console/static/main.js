// Starts the console, shows the view that the address names, and forgets it on leaving or locking.

import { currentAddress } from "./address.js";
import { historyView } from "./history/view.js";
import { getSession, getTasks } from "./service/api.js";
import { abandonRequests } from "./service/http.js";
import { restartIdleTime, watchIdleTime } from "./session/idle.js";
import { forgetKey } from "./session/key.js";
import { setPerson, signedIn, signInLink, whenPersonLeaves } from "./session/person.js";
import { finishSigningOut, signOut } from "./session/sign-out.js";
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
  setPerson(session);
  restartIdleTime();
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
      async work(signal) {
        await finishSigningOut(signal);
        return Promise.all([getTasks(signal), getSession(signal)]);
      },
      render: begin,
      recover: (error) => [h("h1", {}, "The console cannot start"), problem(error, navigate)],
    });
  }
  main.element.querySelector("h1")?.focus();
}

const LOCKED_TITLES = {
  locked: "Locked",
  idle: "Locked after a time without use",
  ended: "Your session has ended",
  "signed-out": "Signed out",
};

/** The page is wiped before anything is asked of the service, so this works while that hangs. */
async function lock(reason) {
  leave();
  forgetKey();
  const screen = (title, next) =>
    h(
      "div",
      { class: "welcome flow" },
      h("h1", { tabindex: -1 }, title),
      h("p", {}, "This page has forgotten every case and file."),
      next,
    );
  if (reason === "signed-out") {
    const retry = () => lock(reason);
    await main.load({
      meanwhile: screen("Signing out…"),
      work: finishSigningOut,
      render: () => screen(LOCKED_TITLES[reason], signInLink()),
      recover: (error) => screen(LOCKED_TITLES.locked, problem(error, retry)),
    });
  } else {
    const next = reason === "ended" ? signInLink() : button("Start again", navigate, "primary");
    main.show(screen(LOCKED_TITLES[reason], next));
  }
  main.element.querySelector("h1")?.focus();
}

document.getElementById("lock").onclick = () => (signedIn() ? signOut() : lock("locked"));
// The Back button can otherwise bring a page back as it was left.
addEventListener("pagehide", () => lock("locked"));
addEventListener("hashchange", navigate);
whenPersonLeaves(lock);
watchIdleTime();
navigate();
