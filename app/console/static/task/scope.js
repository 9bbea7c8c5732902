// What a model may be used for.

import { h } from "../ui/dom.js";
import { listUnder, part } from "../ui/widgets.js";

export const intendedUse = ({ intended_use: use }) =>
  use && part("What this is for", h("p", {}, use));

export const notFor = ({ not_for: uses }) => listUnder("What it is not for", uses);
