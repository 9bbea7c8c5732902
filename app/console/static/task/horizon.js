// Words for a task with a horizon, whose answer is a risk and not a class.

import { counted, words } from "../ui/format.js";

/** A stored answer's task may have gone. */
export const hasHorizon = (task) => Boolean(task?.horizon_months);

export function horizonInWords({ horizon_months: months }) {
  return months % 12 === 0 ? counted(months / 12, "year") : counted(months, "month");
}

/** Such as "recurrence or death within 5 years". */
export const eventInWords = (task) =>
  `${task.event || words(task.classes[1])} within ${horizonInWords(task)}`;

/** What the number that is shown for a class is. */
export const chanceOf = (task, name) =>
  hasHorizon(task) ? `risk of ${eventInWords(task)}` : `probability of “${words(name)}”`;
