// What came of a scored file: its counts, its failed rows and its download.

import { labelOf } from "../task/fields.js";
import { h } from "../ui/dom.js";
import { count, counted, titled } from "../ui/format.js";
import { button, callout, facts, note, part, standingLines, table } from "../ui/widgets.js";
import { records } from "./csv.js";
import { save } from "./download.js";
import { withOptionLabels } from "./options.js";

const MOST_ERRORS_SHOWN = 100;

/** The counts, from the response's headers, and the classes and errors, from its table. */
export async function readScored(call) {
  const header = (name) => call.getResponseHeader(name) ?? "";
  const rows = records(await call.response.text());
  const headings = rows.next().value;
  const [answer, review, error] = ["class", "review", "error"].map((n) => headings.lastIndexOf(n));
  const classes = new Map();
  const errors = [];
  for (const row of rows) {
    if (!row[error]) {
      if (!classes.has(row[answer])) classes.set(row[answer], { flagged: 0, unflagged: 0 });
      classes.get(row[answer])[row[review] ? "flagged" : "unflagged"]++;
    } else if (errors.length < MOST_ERRORS_SHOWN) errors.push(row[error]);
  }
  return {
    csv: call.response,
    rows: Number(header("X-Rows")),
    failed: Number(header("X-Rows-Failed")),
    flagged: Number(header("X-Rows-Flagged")),
    absent: header("X-Absent-Fields").split(", ").filter(Boolean),
    classes,
    errors,
  };
}

function byClass({ classes }) {
  const rows = [...classes]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([name, { flagged, unflagged }]) => [titled(name), count(flagged), count(unflagged)]);
  const headings = ["Class", "Needs review", "No flags"];
  return rows.length > 0 && part("Answers", table(headings, rows, { textColumns: 1 }));
}

function failures({ errors, failed }) {
  if (!failed) return null;
  const rows = errors.map((error) => {
    const [, row, reason] = /^(?:Row (\d+): )?(.*)$/s.exec(error);
    return [row, withOptionLabels(reason)];
  });
  return part(
    `${counted(failed, "row")} got no answer`,
    table(["Row", "Why"], rows, { kind: "failures" }),
    failed > rows.length && note(`These are the first ${rows.length}. The download has them all.`),
  );
}

export function summary(task, fileName, card, scored) {
  const { rows, failed, flagged, absent } = scored;
  const name = `${fileName.replace(/\.\w+$/, "")}-scored.csv`;
  const figures = { Rows: rows, Answered: rows - failed, "Need review": flagged, Failed: failed };
  return [
    note(`${fileName}, scored by ${card.model}, version ${card.model_version}.`),
    facts(
      Object.entries(figures).map(([title, value]) => [title, h("b", {}, count(value))]),
      "figures",
    ),
    flagged > 0 &&
      callout(
        "caution",
        `Do not rely on ${counted(flagged, "flagged answer")}`,
        "In the download, the columns “review” and “review_messages” say which, and why.",
      ),
    absent.length > 0 &&
      callout(
        "caution",
        "These fields have no column, so were estimated in every row",
        absent.map((field) => labelOf(task, field)).join("; "),
      ),
    standingLines(card.warnings),
    button("Download the results", () => save(scored.csv, name), "primary"),
    byClass(scored),
    failures(scored),
  ];
}
