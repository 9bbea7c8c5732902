// Review flags in words, and the class as it may be shown beside them.

import { withLabels } from "../task.js";
import { h } from "../ui/dom.js";
import { titled, words } from "../ui/format.js";
import { bullets } from "../ui/widgets.js";

const NAMES = { ambiguous: "Ambiguous", atypical: "Unusual case", not_ruled_out: "Not ruled out" };

export const flagName = ({ code }) => NAMES[code] ?? titled(code);

export const flagList = (task, answer) =>
  bullets(
    answer.review.map((flag) => [
      h("b", {}, `${flagName(flag)}. `),
      withLabels(task, flag.message),
    ]),
  );

/** A flagged class never stands alone. */
export const verdict = (answer) =>
  answer.review.length ? `Uncertain: ${words(answer.class)}` : titled(answer.class);
