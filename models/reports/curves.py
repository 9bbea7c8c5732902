"""The ROC, calibration and decision curves, as plots with their captions."""

import math
from collections.abc import Sequence

from models.reports.blocks import Axis, Block, Plot, Plots, Series, muted
from models.reports.glossary import NOT_ASSESSED
from models.store.card import Curves

_FIFTHS = [step / 5 for step in range(6)]
_DIAGONAL = [(0.0, 0.0), (1.0, 1.0)]
_ON_CARD = "Model card"


def curve_plots(measured: list[Curves], on_card: Sequence[Curves] = ()) -> list[Block]:
    """Three plots for each class. Given `on_card`, `measured` are local ones to set beside them."""
    if not measured:
        return [muted(f"Without known cases of both classes, the curves are {NOT_ASSESSED}.")]
    name = "Local" if on_card else "Model"
    beside = {curves.of_class: curves for curves in on_card}
    return [
        Plots(
            subject=f"Risk of {curves.of_class}",
            items=[
                _roc(name, curves, beside.get(curves.of_class)),
                _calibration(name, curves, beside.get(curves.of_class)),
                _decision(name, curves),
            ],
        )
        for curves in measured
    ]


def share_axis(title: str) -> Axis:
    return Axis(title=title, ticks=[(share, f"{share:.0%}") for share in _FIFTHS])


def _roc(name: str, curves: Curves, on_card: Curves | None) -> Plot:
    series = [Series(name=name, points=curves.roc)]
    if on_card:
        series.append(Series(name=_ON_CARD, role="comparison", points=on_card.roc))
    return Plot(
        title="ROC curve",
        caption="The nearer to the top left corner, the better the classes are told apart.",
        x=share_axis("1 − specificity"),
        y=share_axis("Sensitivity"),
        series=[*series, Series(name="Chance", role="guide", points=_DIAGONAL)],
    )


def _calibration(name: str, curves: Curves, on_card: Curves | None) -> Plot:
    bands = curves.calibration
    series = [Series(name=name, points=[b[:2] for b in bands], weights=[b[2] for b in bands])]
    if on_card:
        points = [band[:2] for band in on_card.calibration]
        series.append(Series(name=_ON_CARD, role="comparison", points=points))
    return Plot(
        title="Calibration",
        caption="Each dot is a band of risk, sized by its cases. Below the diagonal, risk is "
        "overstated; above, understated.",
        x=share_axis("Predicted risk"),
        y=share_axis("Share observed"),
        series=[*series, Series(name="Ideal", role="guide", points=_DIAGONAL)],
    )


def _decision(name: str, curves: Curves) -> Plot:
    """Net benefit depends on prevalence, so the card's curve is never set beside a local one."""
    of_model = [(risk, benefit) for risk, benefit, _ in curves.decision]
    of_all = [(risk, benefit) for risk, _, benefit in curves.decision]
    greatest = max(0.01, *(benefit for _, benefit in of_model + of_all))
    top = math.ceil(greatest * 20) / 20
    ticks = [(top * fifth, f"{top * fifth:.2f}") for fifth in _FIFTHS]
    return Plot(
        title="Decision curve",
        caption="The model helps at the risks where its line is above both of the others.",
        x=share_axis("Risk at which one would act"),
        y=Axis(title="Net benefit", low=-top / 5, high=top, ticks=ticks),
        series=[
            Series(name=name, points=of_model),
            Series(name="Act on all", role="alternative", points=of_all),
            Series(name="On none", role="guide", points=[(0, 0), (1, 0)]),
        ],
    )
