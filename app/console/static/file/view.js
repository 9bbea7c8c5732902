// A file of cases: choose it, match its columns, follow its scoring, and see what came of it.

import { getCard } from "../service/api.js";
import { scoreFile } from "../service/files.js";
import { ModelChoice } from "../task/model.js";
import { bringIntoView, h } from "../ui/dom.js";
import { count, counted } from "../ui/format.js";
import { Slot } from "../ui/slot.js";
import { button, callout, note, panel, part, problem } from "../ui/widgets.js";
import { Choices } from "./choices.js";
import { templateButton } from "./download.js";
import { dropZone } from "./drop.js";
import { MatchingStep } from "./matching/step.js";
import { loadProfileButton, saveProfileButton } from "./profile.js";
import { summary } from "./summary.js";
import { refusalOf } from "./wording.js";

function progress(file, onCancel) {
  const stage = h("p", { role: "status" }, `Sending ${file.name}…`);
  const tally = note();
  const bar = h("progress", { value: 0, "aria-label": "Progress" });
  function onUpload(share) {
    bar.value = share;
    if (share < 1) return;
    stage.textContent = `Scoring ${file.name}…`;
    bar.removeAttribute("value");
  }
  function onCount({ done, total }) {
    bar.value = done / total;
    tally.textContent = `${count(done)} of ${counted(total, "case")}`;
  }
  const meanwhile = panel("The results", stage, bar, tally, button("Cancel", onCancel));
  return { onUpload, onCount, meanwhile };
}

export function fileView(task) {
  const outcome = new Slot(h("div", { class: "result", tabindex: -1 }));
  const model = new ModelChoice(task, match);
  let file = null;
  let profile = {};
  let choices = new Choices();

  const upload = () => ({ task, model: model.name, file, choices });

  function match(notice) {
    if (!file) {
      const advice = "You will see how its columns are read before anything is scored.";
      const empty = h("div", { class: "empty" }, h("strong", {}, "Choose a file."), advice);
      return outcome.show(panel("The results", empty));
    }
    const extras = saveProfileButton(task, choices);
    const step = new MatchingStep(upload(), { onScore: score, extras });
    outcome.show(panel(`Match the columns of ${file.name}`, notice, step.element));
  }

  function rematch(notice) {
    match(notice);
    bringIntoView(outcome.element);
  }

  /** What was said of another file, such as its decimal mark, could misread this one. */
  function startAfresh() {
    const [earlier, earlierName] = [choices, file?.name];
    choices = new Choices(profile);
    const reuse = () => {
      choices = earlier;
      rematch();
    };
    const hadMore = earlier.entries.join() !== choices.entries.join();
    return hadMore && button(`Use the choices made for ${earlierName}`, reuse, "link");
  }

  function onFiles(files) {
    if (files.length > 1) {
      const error = { title: "One file at a time", message: "Drop just one of them." };
      outcome.show(panel("The results", problem(error)));
      bringIntoView(outcome.element);
    } else if (files.length) {
      const offer = files[0].name !== file?.name && startAfresh();
      [file] = files;
      rematch(offer);
    }
  }

  function onProfile(options) {
    profile = options;
    choices = new Choices(profile);
    match();
  }

  function score(preview) {
    const sent = { ...upload(), isWorkbook: preview.sheets.length > 0 };
    const retry = () => score(preview);
    const stopped =
      "Nothing more is scored. Cases that were scored already stay in any audit trail.";
    const { meanwhile, ...watchers } = progress(file, () =>
      rematch(callout("plain", "Cancelled", stopped)),
    );
    const back = button("Change how it is read", () => rematch());
    outcome.load({
      meanwhile,
      work: async (signal) => [
        await getCard(task.name, sent.model, signal),
        await scoreFile(sent, { ...watchers, signal }),
      ],
      render: ([card, result]) => panel("The results", summary(sent, card, result, back)),
      recover: (error) => panel("The results", problem(refusalOf(task, file, error), retry), back),
    });
    bringIntoView(outcome.element);
  }

  match();
  const source = panel(
    "The file",
    model.element,
    dropZone(onFiles),
    part(
      "The same export as before?",
      note("A profile holds the choices that you made for it."),
      loadProfileButton(onProfile),
    ),
    part(
      "Starting from nothing?",
      note("The template has a column for each field. Leave blank whatever was not measured."),
      templateButton(task),
    ),
  );
  const element = h("div", { class: "workspace of-file" }, source, outcome.element);
  return { element, onShown: () => model.meetAddress() };
}
