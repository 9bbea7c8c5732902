// A card's three plots, for one class against the rest.

import { fill, h, newId, svg } from "../dom.js";
import { titled } from "../format.js";
import { labelled, note, panel, select } from "../widgets.js";

const [LEFT, TOP, SIDE] = [50, 10, 240];
const TICKS = [0, 0.2, 0.4, 0.6, 0.8, 1];
const DIAGONAL = [
  [0, 0],
  [1, 1],
];

/** x runs from 0 to 1, and y from `low` to `high`. `reference` is drawn dashed. */
function plot({ title, meaning, x, y, line, reference, dots = [], low = 0, high = 1 }) {
  const across = (value) => LEFT + value * SIDE;
  const up = (value) => TOP + ((high - value) / (high - low)) * SIDE;
  const path = (points, kind) =>
    svg("polyline", { class: kind, points: points.map(([a, b]) => [across(a), up(b)]).join(" ") });
  const text = (content, attributes) => svg("text", attributes, content);
  const tick = (share) => {
    const level = Number((share * high).toPrecision(2));
    return [
      path(
        [
          [share, low],
          [share, high],
        ],
        "grid",
      ),
      path(
        [
          [0, level],
          [1, level],
        ],
        "grid",
      ),
      text(String(share), { x: across(share), y: TOP + SIDE + 16 }),
      text(String(level), { x: LEFT - 6, y: up(level) + 4, class: "level" }),
    ];
  };
  const clip = svg(
    "clipPath",
    { id: newId() },
    svg("rect", { y: 0, width: 300, height: TOP + SIDE + 1 }),
  );
  const picture = svg(
    "svg",
    { viewBox: "0 0 300 292", role: "img", "aria-label": `${title}: ${y} against ${x}` },
    clip,
    TICKS.map(tick),
    svg("g", { "clip-path": `url(#${clip.id})` }, path(reference, "reference"), path(line, "line")),
    dots.map(([a, b, r]) => svg("circle", { cx: across(a), cy: up(b), r })),
    text(x, { x: across(0.5), y: 287, class: "axis" }),
    text(y, { transform: `translate(12 ${TOP + SIDE / 2}) rotate(-90)`, class: "axis" }),
  );
  return h(
    "figure",
    { class: "plot" },
    h("h3", {}, title),
    picture,
    h("figcaption", {}, note(meaning)),
  );
}

function plots({ roc, calibration, decision }) {
  const most = Math.max(...calibration.map(([, , rows]) => rows));
  const high = Math.ceil(Math.max(0.01, ...decision.flatMap(([, ...both]) => both)) * 20) / 20;
  return [
    plot({
      title: "ROC curve",
      meaning: "The nearer the top left corner, the better. The dashed line is chance.",
      x: "1 − specificity",
      y: "Sensitivity",
      line: roc,
      reference: DIAGONAL,
    }),
    plot({
      title: "Calibration",
      meaning: "On the dashed line, a probability means what it says. Larger dots hold more cases.",
      x: "Predicted probability",
      y: "Share observed",
      line: calibration,
      reference: DIAGONAL,
      dots: calibration.map(([a, b, rows]) => [a, b, 2.5 + 4.5 * Math.sqrt(rows / most)]),
    }),
    plot({
      title: "Decision curve",
      meaning: "The model helps where it is above zero and the dashed line, acting on everyone.",
      x: "Risk at which you would act",
      y: "Net benefit",
      line: decision,
      reference: decision.map(([risk, , everyone]) => [risk, everyone]),
      low: -high / 10,
      high,
    }),
  ];
}

export function curves(byClass) {
  if (!byClass.length) return null;
  const shown = h("div", { class: "plots" }, plots(byClass[0]));
  const choice = select(
    byClass.map((curve, index) => [index, titled(curve.of_class)]),
    { onchange: () => fill(shown, plots(byClass[choice.value])) },
  );
  const chooser = h("div", { class: "toolbar" }, labelled("Class, against the rest", choice));
  return panel("Plots", byClass.length > 1 && chooser, shown);
}
