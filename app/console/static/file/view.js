// A file of cases: send it, follow its progress, and show what came of it.

import { getCard } from "../service/api.js";
import { request, ServiceError } from "../service/http.js";
import { ModelChoice } from "../task/model.js";
import { bringIntoView, h } from "../ui/dom.js";
import { Slot } from "../ui/slot.js";
import { button, note, panel, part, problem } from "../ui/widgets.js";
import { templateButton } from "./download.js";
import { dropZone } from "./drop.js";
import { ReadingOptions, withOptionLabels } from "./options.js";
import { readScored, summary } from "./summary.js";

function progress(file, onCancel) {
  const stage = h("p", { role: "status" }, `Sending ${file.name}…`);
  const bar = h("progress", { value: 0, "aria-label": "Progress" });
  function onUpload(share) {
    bar.value = share;
    if (share < 1) return;
    stage.textContent = `Scoring ${file.name}…`;
    bar.removeAttribute("value");
  }
  return { onUpload, meanwhile: [stage, bar, button("Cancel", onCancel)] };
}

/** A browser will not read a file that has changed since it was chosen, nor a folder. */
const checkReadable = (file) =>
  file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new ServiceError("The file cannot be opened", "It may have changed. Choose it again.");
    });

function inWords({ field, code, message }) {
  if (code === "body_too_large") return "It is too large to send. Split it into smaller files.";
  return withOptionLabels(field ? `${field}: ${message}` : message);
}

const refusal = (file, faults) => ({
  title: `${file.name} was not scored`,
  message: faults.map(inWords).join("\n"),
});

export function fileView(task) {
  const outcome = new Slot(h("div", { class: "flow", tabindex: -1 }));
  const model = new ModelChoice(task, offer);
  const options = new ReadingOptions(onOption);
  let file;

  function offer() {
    options.element.hidden = !file;
    outcome.show(
      h(
        "div",
        { class: "empty" },
        h("strong", {}, file ? file.name : "The results will appear here."),
        file ? button("Score this file", score, "primary") : "Every row is checked on its own.",
      ),
    );
  }

  // A refusal stays in view while its advice is followed. Results do not outlive their options.
  function onOption() {
    if (!outcome.element.querySelector("[role=alert]")) offer();
  }

  function onFiles(files) {
    if (files.length > 1) {
      options.element.hidden = true;
      outcome.show(problem({ title: "One file at a time", message: "Drop just one of them." }));
    } else if (files.length) {
      [file] = files;
      // What was said of the last file, such as its decimal mark, could misread this one.
      options.clear();
      options.element.hidden = false;
      score();
    }
  }

  async function send(onUpload, signal) {
    const fixed = Object.entries({ task: task.name, messages: true });
    if (model.name) fixed.push(["model", model.name]);
    const query = new URLSearchParams([...fixed, ...options.chosen]);
    await checkReadable(file);
    const card = await getCard(task.name, model.name, signal);
    const call = await request(`predict/file?${query}`, {
      body: file,
      signal,
      onUpload,
      timeout: 0,
      expect: "text/csv",
    });
    return [card, await readScored(call)];
  }

  function recover(error) {
    options.element.open ||= error.message.includes("--");
    return problem(error.faults?.length ? refusal(file, error.faults) : error, score);
  }

  function score() {
    const { onUpload, meanwhile } = progress(file, offer);
    outcome.load({
      meanwhile,
      work: (signal) => send(onUpload, signal),
      render: ([card, scored]) => summary(task, file.name, card, scored),
      recover,
    });
    bringIntoView(outcome.element);
  }

  offer();
  const element = h(
    "div",
    { class: "workspace" },
    panel(
      "The file",
      model.element,
      dropZone(onFiles),
      options.element,
      part(
        "Starting from nothing?",
        note("The template has a column for each field. Leave blank whatever was not measured."),
        templateButton(task),
      ),
    ),
    panel("The results", outcome.element),
  );
  return { element, onShown: () => model.meetAddress() };
}
