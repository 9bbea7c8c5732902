"""Curves as inline SVG. No user's text is drawn: names go in the page's own captions."""

import io
import re
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from models.store.card import Curves

Style = dict[Any, Any]

# Each series also has its own dashes or marker, so that they differ in a black-and-white print.
_MAIN: Style = {"color": "#14538c", "linewidth": 1.8, "zorder": 3}
_CARD: Style = {"color": "#b45309", "linewidth": 1.2, "linestyle": "--"}
_GUIDE: Style = {"color": "#6b7280", "linewidth": 0.9, "linestyle": ":"}


def roc(axes: Axes, curves: Curves, card: Curves | None) -> None:
    axes.plot(*np.transpose(curves.roc), label="Local" if card else "Model", clip_on=False, **_MAIN)
    if card:
        axes.plot(*np.transpose(card.roc), label="Model card", **_CARD)
    axes.plot([0, 1], [0, 1], label="Chance", **_GUIDE)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def calibration(axes: Axes, curves: Curves, card: Curves | None) -> None:
    predicted, observed, rows = np.transpose(curves.calibration)
    axes.scatter(
        predicted,
        observed,
        s=4 + 260 * rows / rows.sum(),
        label="Local" if card else "Model",
        color=_MAIN["color"],
        linewidths=0,
        clip_on=False,
        zorder=3,
    )
    if card:
        axes.plot(*np.transpose(card.calibration)[:2], label="Model card", **_CARD)
    axes.plot([0, 1], [0, 1], label="Ideal", **_GUIDE)
    axes.set(xlabel="Predicted risk", ylabel="Share observed", ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def decision(axes: Axes, curves: Curves, card: Curves | None) -> None:
    """Net benefit depends on prevalence, so the card's curve is never set beside a local one."""
    threshold, model, everyone = np.transpose(curves.decision)
    axes.plot(threshold, model, label="Local" if card else "Model", **_MAIN)
    axes.plot(threshold, everyone, label="Act on all", color="#374151", linewidth=1, linestyle="-.")
    axes.plot([0, 1], [0, 0], label="On none", **_GUIDE)
    top = max(model.max(), everyone.max(), 0.02) * 1.1
    axes.set(xlabel="Risk at which one would act", ylabel="Net benefit", ylim=(-top / 5, top))


PLOTS: dict[str, Callable[[Axes, Curves, Curves | None], None]] = {
    "roc": roc,
    "calibration": calibration,
    "decision": decision,
}


def plot(kind: str, curves: Curves, card: Curves | None = None) -> Markup:
    """One class's curves. Given the `card`'s, they are local ones to set beside those."""
    # The salt makes ids the same from run to run, and different from plot to plot.
    settings: Style = {
        "svg.fonttype": "none",
        "svg.hashsalt": kind + curves.of_class,
        "font.size": 8.5,
    }
    with mpl.rc_context(mpl.rcParamsDefault | settings):
        figure = Figure(figsize=(2.7, 2.8))
        axes = figure.add_axes((0.22, 0.15, 0.71, 0.71))
        PLOTS[kind](axes, curves, card)
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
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
