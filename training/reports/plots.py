"""Draws a report's plot as inline SVG."""

import io
import re
from typing import Any

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from models.reports.blocks import Plot, Series

_STYLES: dict[str, dict[str, Any]] = {
    "main": {"color": "#14538c", "linewidth": 1.8, "zorder": 3},
    "comparison": {"color": "#b45309", "linewidth": 1.2, "linestyle": "--"},
    "alternative": {"color": "#374151", "linewidth": 1, "linestyle": "-."},
    "guide": {"color": "#6b7280", "linewidth": 0.9, "linestyle": ":"},
}


def plot_svg(plot: Plot, subject: str) -> Markup:
    settings: dict[Any, Any] = {
        "svg.fonttype": "none",
        # The salt makes ids the same from run to run, and different from plot to plot.
        "svg.hashsalt": plot.title + subject,
        "text.parse_math": False,
        "font.size": 8.5,
    }
    with mpl.rc_context(mpl.rcParamsDefault | settings):
        figure = Figure(figsize=(2.7, 2.8))
        axes = figure.add_axes((0.22, 0.15, 0.71, 0.71))
        for series in plot.series:
            _draw(axes, series, lowest=plot.y.low)
        axes.set_xticks(*zip(*plot.x.ticks, strict=True))
        axes.set_yticks(*zip(*plot.y.ticks, strict=True))
        axes.set(xlabel=plot.x.title, xlim=(plot.x.low, plot.x.high))
        axes.set(ylabel=plot.y.title, ylim=(plot.y.low, plot.y.high))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e5e7eb", linewidth=0.5)
        figure.legend(
            loc="upper center",
            ncols=3,
            frameon=False,
            fontsize=8,
            columnspacing=0.8,
            handlelength=1.5,
            handletextpad=0.4,
            markerscale=0.6,
        )
        drawn = io.StringIO()
        figure.savefig(
            drawn, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"])
        )
    svg = "<svg" + drawn.getvalue().partition("<svg")[2]
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg))


def _draw(axes: Axes, series: Series, lowest: float) -> None:
    x, y = np.reshape(series.points, (-1, 2)).T
    # Clipping would halve a line along the plot's edge, so only one that leaves it is clipped.
    style: dict[str, Any] = _STYLES[series.role] | {
        "label": series.name,
        "clip_on": bool((y < lowest).any()),
    }
    if series.weights is None:
        axes.plot(x, y, **style)
    else:
        areas = 4 + 260 * np.array(series.weights) / sum(series.weights)
        axes.scatter(x, y, s=areas, edgecolors="none", **style)
