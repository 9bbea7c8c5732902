// Notices when values that were answered for one case are about to be sent as another's.

import { labelOf } from "../task/fields.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { whoseCase } from "./identity.js";

const NAMES_A_CASE = ["patient", "side", "lesion", "reference"];

/** What `next` still holds of `last`, if it is now said to be another case. Otherwise null. */
export function carriedOver(task, last, next) {
  if (!last) return null;
  const replaced = NAMES_A_CASE.filter((name) => last[name] && last[name] !== next[name]);
  if (!replaced.length) return null;
  const samePerson = Boolean(last.patient) && !replaced.includes("patient");
  const fields = Object.keys(next.features).filter(
    (name) =>
      next.features[name] === last.features[name] && !(samePerson && name === task.age_field),
  );
  const keptReference = !samePerson && next.reference && next.reference === last.reference;
  const identifiers = keptReference ? ["reference"] : [];
  return fields.length + identifiers.length ? { fields, identifiers } : null;
}

/** Gives "remove", "keep", or "" if the user would not say. */
export function askAboutCarryover(task, last, { fields, identifiers }) {
  const labels = [...fields.map((name) => labelOf(task, name)), ...identifiers];
  return ask(
    "Is this another case?",
    [
      h("p", {}, "These are unchanged since the answer for ", h("b", {}, whoseCase(last)), ":"),
      h("p", {}, labels.join("; ")),
    ],
    [
      ["remove", "Remove them"],
      ["keep", "They are right for this case"],
    ],
  );
}
