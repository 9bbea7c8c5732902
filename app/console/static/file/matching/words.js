// Cells that the service does not know, each with the choice of what it means.

import { asSent } from "../../case/typing.js";
import { categoryLabel, categoryOf, fieldOf, isCategory, wordsOf } from "../../task/fields.js";
import { h } from "../../ui/dom.js";
import { counted } from "../../ui/format.js";
import { note, part, select, textInput } from "../../ui/widgets.js";
import { targetLabel } from "../wording.js";

// No category can be called these, since the service takes "=" as the end of a cell's text.
const [UNDEFINED, NUMBER] = ["=", "=number"];
const SIDES = [
  ["right", "Right"],
  ["left", "Left"],
];

function meaningsOf(field) {
  if (!field) return SIDES;
  const named = wordsOf(field).map(([name]) => [name, categoryLabel(field, name)]);
  return [["", "Not measured"], ...named, ...(isCategory(field) ? [] : [[NUMBER, "A number…"]])];
}

function wordRow({ task, choices, changed }, word) {
  const field = fieldOf(task, word.field);
  const title = `“${word.text}” in ${targetLabel(task, word.field)}`;
  const identified = (what) => ({ "aria-label": `${what} ${title}`, "data-key": what + title });

  function choose() {
    number.hidden = meaning.value !== NUMBER;
    if (!number.hidden && !number.value) return number.focus();
    const chosen = number.hidden ? meaning.value : asSent(number.value, field);
    choices.define(word, chosen === UNDEFINED ? null : chosen);
    changed();
  }

  const meanings = [[UNDEFINED, "Unknown: its rows get no answer"], ...meaningsOf(field)];
  const meaning = select(meanings, { ...identified("Meaning of"), onchange: choose });
  const number = textInput({ ...identified("Number for"), onchange: choose });
  const said =
    (field && word.meaning && categoryOf(field, word.meaning)) || (word.meaning ?? UNDEFINED);
  number.hidden = meanings.some(([value]) => value === said);
  meaning.value = number.hidden ? said : NUMBER;
  number.value = number.hidden ? "" : said;
  const label = h("div", {}, h("b", {}, title), word.rows && note(counted(word.rows, "row")));
  return h("li", { class: said === UNDEFINED && "asked" }, label, meaning, number);
}

export function wordList(matching) {
  const keyOf = ({ field, text }) => `${field} ${text}`;
  // Sorted, so that a word keeps its place once it has a meaning.
  const words = [...matching.preview.unknown_words, ...matching.choices.words].sort((a, b) =>
    keyOf(a).localeCompare(keyOf(b)),
  );
  const rows = words.map((word) => wordRow(matching, word));
  return rows.length > 0 && part("The file’s own words", h("ul", { class: "matches" }, rows));
}
