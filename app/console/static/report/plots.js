// Draws a report's plots as SVG.

import { h, newId, svg } from "../ui/dom.js";
import { note } from "../ui/widgets.js";

const [LEFT, TOP, SIDE, WIDTH, HEIGHT] = [54, 10, 230, 300, 282];

const fraction = (axis, value) => (value - axis.low) / (axis.high - axis.low);

function picture({ title, x, y, series }, subject) {
  const across = (value) => LEFT + fraction(x, value) * SIDE;
  const up = (value) => TOP + (1 - fraction(y, value)) * SIDE;
  const text = (content, attributes) => svg("text", attributes, content);

  const xTick = ([value, label]) => [
    svg("path", { class: "grid", d: `M${across(value)} ${TOP}v${SIDE}` }),
    text(label, { x: across(value), y: TOP + SIDE + 16 }),
  ];
  const yTick = ([value, label]) => [
    svg("path", { class: "grid", d: `M${LEFT} ${up(value)}h${SIDE}` }),
    text(label, { x: LEFT - 6, y: up(value) + 4, class: "level" }),
  ];

  const frame = svg("rect", { width: WIDTH, height: TOP + SIDE + 1 });
  const clip = svg("clipPath", { id: newId() }, frame);
  function marks({ role, points, weights }) {
    const placed = points.map(([a, b]) => [across(a), up(b)]);
    if (!weights) {
      const line = { points: placed.join(" "), "clip-path": `url(#${clip.id})` };
      return svg("polyline", { class: role, ...line });
    }
    const radius = (index) => 2.5 + 5 * Math.sqrt(weights[index] / Math.max(...weights));
    return placed.map(([cx, cy], index) => svg("circle", { cx, cy, r: radius(index) }));
  }

  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title}: ${subject}` },
    clip,
    x.ticks.map(xTick),
    y.ticks.map(yTick),
    series.map(marks).reverse(),
    text(x.title, { x: LEFT + SIDE / 2, y: HEIGHT - 5, class: "axis" }),
    text(y.title, { transform: `translate(12 ${TOP + SIDE / 2}) rotate(-90)`, class: "axis" }),
  );
}

function legendEntry({ name, role, weights }) {
  const sample = weights
    ? svg("circle", { cx: 12, cy: 5, r: 4 })
    : svg("polyline", { class: role, points: "0,5 24,5" });
  return h("span", {}, svg("svg", { width: 24, height: 10 }, sample), name);
}

export function plots({ subject, items }) {
  const figure = (plot) =>
    h(
      "figure",
      { class: "plot" },
      picture(plot, subject),
      h("p", { class: "key", "aria-hidden": "true" }, plot.series.map(legendEntry)),
      h("figcaption", {}, note(h("b", {}, `${plot.title}. `), plot.caption)),
    );
  return [h("h3", {}, subject), h("div", { class: "plots" }, items.map(figure))];
}
