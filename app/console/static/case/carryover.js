// Notices when values that were sent for one case are about to be sent as another's.

import { labelOf } from "../task/fields.js";
import { ask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { IDENTIFIER_NAMES, whoseCase } from "./identity.js";

/** What `next` still holds of `last`, if it seems to be another case. Otherwise null. */
export function carriedOver(task, last, next) {
  if (!last || last.example) return null;
  const identifierNames = [...IDENTIFIER_NAMES.keys()];
  const given = Object.keys(next.features).filter((name) => Object.hasOwn(last.features, name));
  const overtyped = given.filter((name) => next.features[name] !== last.features[name]);
  const renamed = identifierNames.filter((name) => next[name] !== last[name]);
  const hasOtherAge = overtyped.includes(task.age_field);
  // One value that is corrected, or a name that is only now given, is still the same case.
  const isAnotherCase =
    renamed.some((name) => last[name] || overtyped.length > 0) ||
    (hasOtherAge && overtyped.length > 1);
  if (!isAnotherCase) return null;

  const isSamePerson = last.patient && last.patient === next.patient && !hasOtherAge;
  const fields = given.filter(
    (name) => !overtyped.includes(name) && !(isSamePerson && name === task.age_field),
  );
  const identifiers = identifierNames.filter(
    (name) => !isSamePerson && next[name] && next[name] === last[name],
  );
  return fields.length + identifiers.length ? { fields, identifiers } : null;
}

/** Gives "remove", "keep", or "" if the user would not say. */
export function askAboutCarryover(task, last, { fields, identifiers }) {
  const labels = [
    ...identifiers.map((name) => IDENTIFIER_NAMES.get(name)),
    ...fields.map((name) => labelOf(task, name)),
  ];
  const whose = whoseCase(last);
  const earlier = whose ? ["you asked for ", h("b", {}, whose)] : "you last asked";
  return ask(
    "Is this another case?",
    [h("p", {}, "These are unchanged since ", earlier, ":"), h("p", {}, labels.join("; "))],
    [
      ["remove", "Remove them"],
      ["keep", "They are right for this case"],
    ],
  );
}
