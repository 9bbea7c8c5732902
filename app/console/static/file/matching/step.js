// The step between choosing a file and scoring it: how it would be read, and what is still open.

import { previewFile } from "../../service/files.js";
import { labelOf } from "../../task/fields.js";
import { fill, h } from "../../ui/dom.js";
import { counted } from "../../ui/format.js";
import { bullets, button, callout, note, part, problem, waiting } from "../../ui/widgets.js";
import { faultInWords, refusalOf } from "../wording.js";
import { choiceList } from "./chosen.js";
import { columnList } from "./columns.js";
import { layoutSettings, SETTINGS } from "./layout.js";
import { wordList } from "./words.js";

const FEW_QUESTIONS = 3;
const SHORTCUT =
  "Match the columns that you need. The rest can then be settled together, under the list.";
const NOTHING_READ = { columns: [], questions: [], unknown_words: [], sheets: [], reading: null };

function fileQuestions({ task, preview }) {
  const shown = new Set(preview.columns.map(({ number }) => number));
  const questions = preview.questions.filter(({ column }) => !shown.has(column));
  const lines = questions.map((question) => faultInWords(task, question));
  return lines.length > 0 && callout("caution asked", "To settle first", bullets(lines));
}

function absentFields({ task, preview, choices, changed }) {
  const absent = preview.reading?.absent ?? [];
  const wouldSettle = preview.questions.filter(({ code }) => code === "unknown_field");
  const lacking = wouldSettle.flatMap(({ fields }) => fields ?? []);
  function confirm() {
    const isOfAll = wouldSettle.some(({ option }) => option === "absent");
    for (const name of isOfAll ? ["all"] : lacking) choices.add("absent", name);
    changed();
  }
  const names = [...new Set([...absent, ...lacking])];
  return (
    names.length > 0 &&
    part(
      "No column, so estimated",
      h("p", {}, names.map((name) => labelOf(task, name)).join("; ")),
      lacking.length > 0 && button("The file has none of these", confirm),
    )
  );
}

/** Redraws `element`, and leaves the user in the control that they were in. */
function redraw(element, content) {
  const before = element.contains(document.activeElement) && document.activeElement;
  const opened = [...element.querySelectorAll("details[open]")].map(({ dataset }) => dataset.key);
  fill(element, content);
  const keyed = (key) => element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  for (const key of opened) keyed(key)?.setAttribute("open", "");
  if (!before) return;
  const after = keyed(before.dataset.key ?? "");
  if (after?.matches("input, textarea")) after.value = before.value;
  (after ?? element).focus({ preventScroll: true });
}

const folded = (title, key, open, ...content) =>
  h("details", { open, "data-key": key }, h("summary", {}, title), content);

export class MatchingStep {
  #body = h("div", { class: "flow", tabindex: -1 }, waiting("Reading the file…"));
  #status = h("span", { class: "note", role: "status" });
  #score;
  #upload;
  // A promise of the preview of the latest choices, or of null if they leave something open.
  #settled;
  #work = new AbortController();

  /** `upload` is { task, model, file, choices }. `extras` are shown under the choices. */
  constructor(upload, { onScore, extras }) {
    this.#upload = upload;
    this.#score = button("Score this file", () => this.#scoreIfSettled(onScore), "primary");
    const actions = h("div", { class: "actions submit" }, this.#score, this.#status);
    this.element = h("div", { class: "flow" }, this.#body, extras, actions);
    this.#refresh();
  }

  #refresh() {
    this.#work.abort();
    this.#work = new AbortController();
    this.#status.textContent = "Reading the file…";
    this.#settled = this.#read(this.#work.signal);
  }

  async #read(signal) {
    let [preview, error] = [NOTHING_READ, null];
    try {
      preview = await previewFile(this.#upload, signal);
    } catch (failure) {
      error = failure;
    }
    if (signal.aborted) return null;
    this.#show(preview, error);
    return error || preview.questions.length ? null : preview;
  }

  // A choice that was typed is made on leaving its control, and so by this very click.
  async #scoreIfSettled(onScore) {
    const settled = this.#settled;
    const preview = await settled;
    if (preview && settled === this.#settled && this.element.isConnected) return onScore(preview);
    const open = this.#body.querySelector(".asked:has(.question), .callout");
    open?.scrollIntoView({ block: "center" });
    open?.querySelector("select")?.focus();
  }

  #show(preview, error) {
    const { task, file, choices } = this.#upload;
    const matching = { task, preview, choices, changed: () => this.#refresh() };
    const { questions, columns, reading } = preview;
    const made = choices.entries.length;
    const isChoiceAtFault =
      error || questions.some(({ code }) => ["unknown_column", "bad_option"].includes(code));
    const isLayoutAtFault = questions.some(({ option }) => SETTINGS.has(option));
    redraw(this.#body, [
      error && problem(refusalOf(task, file, error), () => this.#refresh()),
      fileQuestions(matching),
      (!error || made > 0) &&
        folded("How the file is laid out", "layout", isLayoutAtFault, layoutSettings(matching)),
      reading?.notes_display.map((line) => note(line)),
      columns.length > 0 &&
        part(
          "Its columns",
          questions.length > FEW_QUESTIONS && note(SHORTCUT),
          columnList(matching),
        ),
      absentFields(matching),
      wordList(matching),
      made > 0 && folded(`Your choices (${made})`, "made", !!isChoiceAtFault, choiceList(matching)),
    ]);
    this.#score.hidden = Boolean(error);
    this.#status.textContent = error ? "" : readiness(preview);
  }
}

function readiness({ questions, unknown_words: words }) {
  if (questions.length) return `${counted(questions.length, "question")} to settle first`;
  return words.length ? `Ready, but with ${counted(words.length, "unknown word")}` : "Ready";
}
