// The probability as a number and a picture, and how the class follows from it.

import { eventInWords, hasHorizon } from "../task/horizon.js";
import { h } from "../ui/dom.js";
import { percent, percentRange, titled, words } from "../ui/format.js";
import { note, table } from "../ui/widgets.js";

/** The class whose probability is shown: the positive one of two, or else the one given. */
export const shownClass = (task, answer) =>
  task.classes.length === 2 ? task.classes[1] : answer.class;

/** Whether it has gaps, and says what they allow. A stored answer may have no explanation. */
export const hasRange = (answer) =>
  Boolean(answer.explanation) && Object.keys(answer.imputed).length > 0;

const hasCut = (task, answer) => "threshold" in answer && !hasHorizon(task);

/** A line from impossible to certain, with the estimate, its range and the threshold on it. */
export function scale(task, answer, name) {
  const range = hasRange(answer) && answer.explanation.probability_range[name];
  return h(
    "div",
    { class: "scale", "aria-hidden": "true" },
    range && h("i", { class: "span", "--from": range.low, "--to": range.high }),
    h("i", { class: "point", "--at": answer.probabilities[name] }),
    hasCut(task, answer) && h("i", { class: "cut", "--at": answer.threshold }),
  );
}

export function scaleKey(task, answer) {
  const entry = (mark, text) => h("span", {}, h("i", { class: mark }), text);
  return h(
    "p",
    { class: "key", "aria-hidden": "true" },
    entry("point", "This case"),
    hasCut(task, answer) && entry("cut", "Threshold"),
    hasRange(answer) && entry("span", "Range that the gaps allow"),
  );
}

function inHundred(share) {
  if (share < 0.01) return "Fewer than 1";
  return share > 0.99 ? "More than 99" : `About ${(share * 100).toFixed(0)}`;
}

function hundredCases(share) {
  const filled = Math.min(99, Math.max(1, Math.round(share * 100)));
  const dot = (_, index) => h("i", { class: index < filled && "filled" });
  return h("div", { class: "hundred", "aria-hidden": "true" }, Array.from({ length: 100 }, dot));
}

function thresholdInWords(task, answer) {
  const [negative, positive] = task.classes.map((name) => `“${words(name)}”`);
  const share = answer.probabilities[task.classes[1]];
  const reached = answer.class === task.classes[1];
  if (answer.threshold === 0) {
    const reason = `With this assessment, the answer is ${positive} whatever the probability.`;
    return h("p", { class: "aside" }, reason);
  }
  const cut = percent(answer.threshold);
  const side = `${cut === percent(share) ? "just " : ""}${reached ? "above" : "below"}`;
  const rule = `This model answers ${positive} from a threshold of ${cut}, and this case is ${side} it.`;
  if (reached === share >= 0.5) return note(rule);
  const [lead, reason] = reached
    ? [
        `Why ${positive} at under 50%? `,
        "A low threshold misses fewer cases, with more false alarms.",
      ]
    : [`Why ${negative} at over 50%? `, `Even so, ${positive} is the more likely of the two.`];
  return h("p", { class: "aside" }, h("b", {}, lead), `${rule} ${reason}`);
}

const ticks = () =>
  h(
    "div",
    { class: "ticks", "aria-hidden": "true" },
    ["Unlikely", "25%", "50%", "75%", "Likely"].map((text) => h("span", {}, text)),
  );

function ofTwoClasses(task, answer) {
  const name = task.classes[1];
  const share = answer.probabilities[name];
  return [
    h(
      "div",
      { class: "chance" },
      h(
        "div",
        {},
        h("p", {}, h("b", { class: "figure" }, percent(share)), ` probability of “${words(name)}”`),
        note(`${inHundred(share)} in 100, among patients like those it learnt from.`),
      ),
      hundredCases(share),
    ),
    scale(task, answer, name),
    ticks(),
    scaleKey(task, answer),
    thresholdInWords(task, answer),
  ];
}

/** The headline has the number. The class and its threshold are left out: they decide nothing. */
function byHorizon(task, answer) {
  const name = task.classes[1];
  const share = answer.probabilities[name];
  return [
    h(
      "div",
      { class: "chance" },
      h(
        "div",
        {},
        h("p", {}, h("b", {}, `The risk of ${eventInWords(task)}.`)),
        note(
          `${inHundred(share)} in 100, among patients like those it learnt from. `,
          "It cannot tell which of them.",
        ),
      ),
      hundredCases(share),
    ),
    hasRange(answer) && [scale(task, answer, name), ticks(), scaleKey(task, answer)],
  ];
}

function ofManyClasses(task, answer) {
  const { probabilities, explanation } = answer;
  const likeliestFirst = [...task.classes].sort((a, b) => probabilities[b] - probabilities[a]);
  const rows = likeliestFirst.map((name) => [
    titled(name),
    h(
      "div",
      { class: "reading" },
      h("b", {}, percent(probabilities[name])),
      scale(task, answer, name),
    ),
    ...(hasRange(answer) ? [percentRange(explanation.probability_range[name])] : []),
  ]);
  const headings = ["Class", "Probability", ...(hasRange(answer) ? ["Range"] : [])];
  return [table(headings, rows, { kind: "readings" }), scaleKey(task, answer)];
}

export function probability({ task, answer }) {
  if (hasHorizon(task)) return byHorizon(task, answer);
  return (task.classes.length === 2 ? ofTwoClasses : ofManyClasses)(task, answer);
}
