// Each column of a file, with its first values and the choice of what it is.

import { IDENTIFIER_NAMES } from "../../case/identity.js";
import { fieldOf, inputsOf } from "../../task/fields.js";
import { h } from "../../ui/dom.js";
import { button, note, select } from "../../ui/widgets.js";
import { targetLabel } from "../wording.js";

const UNDECIDED = "?";
const SIDES = [
  ["", "No side"],
  ["right", "Right"],
  ["left", "Left"],
  ["both", "Both sides"],
];
// Doubts about a column that is matched, which the user's word settles.
const CAN_BE_OVERRULED = ["wrong_unit", "unlike_field"];

function targetChoice(task, column, isUndecided, attributes) {
  const withUnit = ({ name, label, unit }) => [name, unit ? `${label}, ${unit}` : label];
  const roles = [...IDENTIFIER_NAMES].filter(([name]) => !fieldOf(task, name));
  const likely = column.read_as ? [] : column.could_be.map((name) => fieldOf(task, name));
  const others = inputsOf(task).filter((field) => !likely.includes(field));
  const group = (label, options) =>
    options.length > 0 &&
    h(
      "optgroup",
      { label },
      options.map(([value, text]) => new Option(text, value)),
    );
  const control = h(
    "select",
    attributes,
    isUndecided && new Option("Choose…", UNDECIDED),
    new Option("Not read", ""),
    group("Its values look like", likely.filter(Boolean).map(withUnit)),
    group("Measurements", others.map(withUnit)),
    group("About the case", roles),
  );
  const chosen = isUndecided ? UNDECIDED : (column.read_as ?? "");
  // A profile can match a column that scoring has no use for, such as the label.
  if (![...control.options].some(({ value }) => value === chosen)) {
    control.add(new Option(targetLabel(task, chosen), chosen));
  }
  control.value = chosen;
  return control;
}

/**
 * Once any column is matched for one side, the service takes the other side's to be unwanted unless
 * they are named too. So those that the page shows as read are named.
 */
function keepSidesAsShown({ task, preview, choices }) {
  const doubted = new Set(preview.questions.map(({ column }) => column));
  for (const column of preview.columns) {
    const isRead = column.side && fieldOf(task, column.read_as) && !doubted.has(column.number);
    const isUnsaid = !choices.targetOf(column) && !choices.list("ignore").includes(column.name);
    if (isRead && isUnsaid) choices.match(column, column.read_as, column.side);
  }
}

function columnRow(matching, column) {
  const { task, preview, choices, changed } = matching;
  const title = column.heading || `Column ${column.number}`;
  const questions = preview.questions.filter((question) => question.column === column.number);
  const isUndecided = questions.length > 0 && !column.read_as && !column.ignored;
  const identified = (what) => ({
    "aria-label": `${what} ${title}`,
    "data-key": `${what} ${column.number}`,
  });

  function choose() {
    if (target.value === UNDECIDED) return;
    if (target.value && side.value) keepSidesAsShown(matching);
    choices.match(column, target.value, side.value);
    changed();
  }

  const target = targetChoice(task, column, isUndecided, {
    ...identified("Field for"),
    onchange: choose,
  });
  const side = select(SIDES, { ...identified("Side of"), onchange: choose });
  side.value = choices.targetOf(column)?.split(":")[1] ?? column.side ?? "";
  side.hidden = !column.read_as || ["patient", "side"].includes(column.read_as);

  const inUnit = (unit) => {
    const state = () => {
      choices.add("unit", `${column.name}=${unit}`);
      changed();
    };
    return [" ", button(`They are in ${unit}`, state, "link")];
  };
  const doubt = ({ code, display, message, choices: units }) =>
    h(
      "p",
      { class: "question" },
      display ?? message,
      CAN_BE_OVERRULED.includes(code) && [" ", button("It is right as it is", choose, "link")],
      code === "no_unit" && units.map(inUnit),
    );
  return h(
    "li",
    { class: questions.length > 0 && "asked" },
    h("div", {}, h("b", {}, title), note(column.values.join(" · ") || "Empty")),
    target,
    side,
    questions.map(doubt),
  );
}

export const columnList = (matching) =>
  h(
    "ul",
    { class: "matches" },
    matching.preview.columns.map((column) => columnRow(matching, column)),
  );
