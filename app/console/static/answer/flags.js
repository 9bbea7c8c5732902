// Review flags. One about the case is a warning; one about the model is a calm standing line.

import { confounding } from "../task/fields.js";
import { hasHorizon, horizonInWords } from "../task/horizon.js";
import { h } from "../ui/dom.js";
import { percent, titled, words } from "../ui/format.js";
import { bullets, callout, standingLines, withCommands } from "../ui/widgets.js";

const NAMES = { ambiguous: "Ambiguous", atypical: "Unusual case", not_ruled_out: "Not ruled out" };

export const flagName = ({ code }) => NAMES[code] ?? titled(code);

export const modelFlags = ({ review }) => review.filter(({ about }) => about === "model");

// A record from before flags said what they are about counts as a warning, which is the safe side.
// Where a risk is shown in place of a class, it is no warning that either outcome may come.
export const caseFlags = (task, { review }) =>
  review.filter(
    ({ about, code }) => about !== "model" && !(hasHorizon(task) && code === "ambiguous"),
  );

export const flagInWords = (flag) => [
  h("b", {}, `${flagName(flag)}. `),
  withCommands(flag.display ?? flag.message),
];

export function warning(task, answer) {
  const flags = caseFlags(task, answer);
  const title = "Needs review: do not rely on this answer";
  return flags.length > 0 && callout("caution review", title, bullets(flags.map(flagInWords)));
}

/** What holds for every such answer of this model. `card` may be absent. */
export const aboutModel = (task, answer, card) =>
  standingLines([
    ...modelFlags(answer).map(flagInWords),
    ...(card?.warnings ?? []),
    ...confounding(task),
  ]);

/** A flagged class never stands alone. */
export function verdict(task, answer) {
  const isFlagged = caseFlags(task, answer).length > 0;
  if (hasHorizon(task)) {
    const risk = `${percent(answer.probabilities[task.classes[1]])} risk by ${horizonInWords(task)}`;
    return isFlagged ? `Uncertain: ${risk}` : risk;
  }
  if (isFlagged) return `Uncertain: ${words(answer.class)}`;
  return answer.review.length ? `Leans ${words(answer.class)}` : titled(answer.class);
}
