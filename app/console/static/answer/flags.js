// Review flags. One about the case is a warning; one about the model is a calm standing line.

import { h } from "../ui/dom.js";
import { titled, words } from "../ui/format.js";
import { bullets, callout, standingLines, withCommands } from "../ui/widgets.js";

const NAMES = { ambiguous: "Ambiguous", atypical: "Unusual case", not_ruled_out: "Not ruled out" };

export const flagName = ({ code }) => NAMES[code] ?? titled(code);

export const modelFlags = ({ review }) => review.filter(({ about }) => about === "model");

// A record from before flags said what they are about counts as a warning, which is the safe side.
export const caseFlags = ({ review }) => review.filter(({ about }) => about !== "model");

export const flagInWords = (flag) => [
  h("b", {}, `${flagName(flag)}. `),
  withCommands(flag.display ?? flag.message),
];

export function warning(answer) {
  const flags = caseFlags(answer);
  const title = "Needs review: do not rely on this answer";
  return flags.length > 0 && callout("caution review", title, bullets(flags.map(flagInWords)));
}

/** What holds for every such answer of this model. `card` may be absent. */
export const aboutModel = (answer, card) =>
  standingLines([...modelFlags(answer).map(flagInWords), ...(card?.warnings ?? [])]);

/** A flagged class never stands alone. */
export function verdict(answer) {
  if (caseFlags(answer).length) return `Uncertain: ${words(answer.class)}`;
  return answer.review.length ? `Leans ${words(answer.class)}` : titled(answer.class);
}
