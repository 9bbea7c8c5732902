// Draws a report that the service wrote, whose parts are defined in models/reports/blocks.py.

import { h } from "../ui/dom.js";
import { bullets, facts, note, table, withCommands, withRunningHead } from "../ui/widgets.js";
import { plots } from "./plots.js";

const cell = ({ text, note: detail, tone }) => [
  h("span", { class: `tone-${tone}` }, text),
  detail && [" ", h("small", { class: "note" }, detail)],
];

const BLOCKS = {
  subheading: ({ text }) => h("h3", {}, text),
  paragraph: ({ text, tone }) => h("p", { class: `tone-${tone}` }, withCommands(text)),
  bullets: ({ items }) => bullets(items.map(withCommands)),
  facts: ({ items }) => facts(items),
  figures: ({ items }) =>
    facts(
      items.map(([name, figure]) => [name, cell(figure)]),
      "figures",
    ),
  table: ({ headings, rows, text_columns: textColumns }) =>
    table(
      headings,
      rows.map((row) => row.map(cell)),
      { textColumns },
    ),
  plots,
};

const section = ({ title, tone, blocks }) =>
  h(
    "section",
    { class: `panel boxed-${tone}` },
    h("h2", {}, title),
    blocks.map((block) => BLOCKS[block.kind](block)),
  );

export const report = ({ kind, subject, sections }) =>
  withRunningHead(
    note(`${kind}. ${subject}`),
    h("div", { class: "stack report" }, sections.map(section)),
  );
