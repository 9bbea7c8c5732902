// Starts the console, and shows the view that the address names: #/TASK/VIEW.

import { caseView } from "./case/view.js";
import { fileView } from "./file/view.js";
import { homeView, untrainedView } from "./home.js";
import { cardView } from "./report/card.js";
import { getTasks } from "./service/api.js";
import { h } from "./ui/dom.js";
import { Slot } from "./ui/slot.js";
import { problem, waiting } from "./ui/widgets.js";

const VIEWS = [
  { name: "case", title: "One case", build: caseView },
  { name: "file", title: "A file of cases", build: fileView },
  { name: "card", title: "Model card", build: cardView },
];

const main = new Slot(document.querySelector("main"));
// Kept, so that a look at the model card does not lose a half-typed case.
const built = new Map();

function taskPage(task, view) {
  const address = ({ name }) => `#/${task.name}/${name}`;
  if (!built.has(address(view))) {
    built.set(address(view), task.models.length ? view.build(task) : untrainedView(task));
  }
  const tab = (other) =>
    h("a", { href: address(other), "aria-current": other === view && "page" }, other.title);
  return [
    h(
      "div",
      { class: "heading" },
      h("div", {}, h("h1", { tabindex: -1 }, task.title), h("p", {}, task.description)),
      task.models.length > 0 && h("nav", { class: "tabs", "aria-label": "Task" }, VIEWS.map(tab)),
    ),
    built.get(address(view)),
  ];
}

function page(tasks) {
  const [, taskName, viewName] = location.hash.split("/");
  const task = tasks.find(({ name }) => name === taskName);
  const view = VIEWS.find(({ name }) => name === viewName) ?? VIEWS[0];
  document.title = task ? `${task.title}: ${view.title} - clinfer` : "clinfer";
  return task ? taskPage(task, view) : homeView(tasks);
}

function start() {
  main.load({
    meanwhile: waiting("Loading…"),
    work: getTasks,
    render(tasks) {
      window.onhashchange = () => {
        main.show(page(tasks));
        main.element.querySelector("h1").focus();
      };
      return page(tasks);
    },
    recover: (error) => [h("h1", {}, "The console cannot start"), problem(error, start)],
  });
}

// Reloading forgets the key, and every case and file with it.
document.getElementById("lock").addEventListener("click", () => location.reload());
start();
