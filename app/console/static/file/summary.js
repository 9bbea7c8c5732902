// What came of a scored file: its counts, what was read, its failed rows and its download.

import { flagInWords } from "../answer/flags.js";
import { confounding, labelOf } from "../task/fields.js";
import { eventInWords, hasHorizon } from "../task/horizon.js";
import { h } from "../ui/dom.js";
import { count, counted, titled } from "../ui/format.js";
import {
  bullets,
  button,
  callout,
  facts,
  note,
  part,
  standingLines,
  table,
} from "../ui/widgets.js";
import { saveTable } from "./download.js";
import { SETTINGS } from "./matching/layout.js";
import { faultInWords, targetLabel } from "./wording.js";

function byClass({ classes }) {
  const rows = Object.entries(classes)
    .filter(([, counts]) => counts.rows > 0)
    .map(([name, counts]) => [titled(name), count(counts.rows), count(counts.flagged_case)]);
  const headings = ["Class", "Cases", "Of which need review"];
  return rows.length > 0 && part("Answers", table(headings, rows, { textColumns: 1 }));
}

function aboutFlags(task, flagged) {
  if (hasHorizon(task)) {
    return callout(
      "caution",
      "Read each case’s risk, and not its class",
      `In the download, “probability_${task.classes[1]}” is the risk of ${eventInWords(task)}. `,
      "In “review_case”, “ambiguous” says only that either outcome may come. Do not rely on an ",
      "answer that has any other flag there.",
    );
  }
  return (
    flagged > 0 &&
    callout(
      "caution",
      `Do not rely on ${counted(flagged, "flagged answer")}`,
      "In the download, the columns “review_case” and “review_messages” say which, and why.",
    )
  );
}

function whatWasRead(task, reading) {
  const read = reading.columns.map(({ read_as: name, side, heading, number }) => [
    side ? `${targetLabel(task, name)} (${side})` : targetLabel(task, name),
    heading || `Column ${number}`,
  ]);
  const rest = [
    ["Not read", reading.unread.join("; ") || "None"],
    ["Hidden rows", reading.hidden_rows ? `${count(reading.hidden_rows)}, read too` : "None"],
    ["Skipped", reading.skipped_rows ? counted(reading.skipped_rows, "empty side") : "None"],
  ];
  return part(
    "What was read",
    table(["Field", "From the column"], read, { kind: "reading-of" }),
    facts(rest),
    bullets(reading.notes_display),
  );
}

function failedRows(task, { failures, failed }) {
  const withRemedy = (fault) => {
    const [setting] = SETTINGS.get(fault.option) ?? [];
    return faultInWords(task, fault) + (setting ? ` See “${setting}”.` : "");
  };
  const rows = failures.map(({ row, reference, side, errors }) => [
    side ? `${row}, ${side}` : row,
    reference,
    errors.map((fault) => h("p", {}, withRemedy(fault))),
  ]);
  return (
    failed > 0 &&
    part(
      `${counted(failed, "case")} got no answer`,
      table(["Row", "Reference", "Why"], rows, { kind: "failures" }),
      failed > rows.length &&
        note(`These are the first ${rows.length}. The download has them all.`),
    )
  );
}

/** `actions` stand beside the download. */
export function summary({ task, file }, card, result, actions) {
  const { rows, failed, flagged_case: flagged, reading } = result;
  const name = `${file.name.replace(/\.\w+$/, "")}-scored.csv`;
  const figures = { Cases: rows, Answered: rows - failed, "Need review": flagged, Failed: failed };
  const warnings = card.model_version === result.model_version ? card.warnings : [];
  const download = button("Download the results", () => saveTable(result.csv, name), "primary");
  return [
    note(`${file.name}, scored by ${result.model}, version ${result.model_version}.`),
    facts(
      Object.entries(figures).map(([title, value]) => [title, h("b", {}, count(value))]),
      "figures",
    ),
    aboutFlags(task, flagged),
    reading.absent.length > 0 &&
      callout(
        "caution",
        "These fields have no column, so were estimated in every row",
        reading.absent.map((field) => labelOf(task, field)).join("; "),
      ),
    standingLines([...result.model_flags.map(flagInWords), ...warnings, ...confounding(task)]),
    h("div", { class: "actions" }, download, actions),
    !hasHorizon(task) && byClass(result),
    whatWasRead(task, reading),
    failedRows(task, result),
  ];
}
