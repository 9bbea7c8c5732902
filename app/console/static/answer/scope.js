// What a model may be used for, and the cautions that its card gives.

import { h } from "../ui/dom.js";
import { bullets, callout, listUnder, part } from "../ui/widgets.js";

export const intendedUse = ({ intended_use: use }) =>
  use && part("What this is for", h("p", {}, use));

export const notFor = ({ not_for: uses }) => listUnder("What it is not for", uses);

export const cautions = ({ warnings }) =>
  warnings.length > 0 && callout("caution", "Cautions about this model", bullets(warnings));
