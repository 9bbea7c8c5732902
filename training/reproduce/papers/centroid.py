"""Takcı 2016: three centroid classifiers against four rivals, on the Wisconsin sets."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier
from sklearn.metrics import roc_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from models.scorers.centroid import Metric
from training.data import downloads
from training.data.dataset import Dataset
from training.data.public import load_public, read_table
from training.estimators.centroid import CentroidClassifier
from training.reproduce.c45 import C45Classifier
from training.reproduce.engine import Bench, Entrant, Split
from training.reproduce.preparation import Preparation, standardised, unscaled
from training.reproduce.report import (
    NO_FIGURE,
    PaperPlot,
    PaperReport,
    PaperTable,
    fit_milliseconds,
    percent,
    with_margin,
)
from training.reproduce.results import Result, accuracy, auc

_METRICS: tuple[Metric, ...] = ("manhattan", "euclidean", "cosine")


def _centroid(metric: Metric, prepare: Preparation) -> Entrant:
    name = f"{metric.title()}, {prepare.__name__}"
    return Entrant(name, prepare, lambda seed: CentroidClassifier(metric))


def _network(seed: int) -> MLPClassifier:
    return MLPClassifier(
        (12,), "logistic", solver="sgd", learning_rate_init=0.05, max_iter=100, random_state=seed
    )


UNSCALED = [_centroid(metric, unscaled) for metric in _METRICS]
_STANDARDISED = [_centroid(metric, standardised) for metric in _METRICS]
_RIVALS = [
    Entrant("C4.5", unscaled, lambda seed: C45Classifier(min_leaf=5, confidence=0.15)),
    Entrant("5-NN", standardised, lambda seed: KNeighborsClassifier(5)),
    Entrant("Linear SVM", standardised, lambda seed: SVC(kernel="linear")),
    Entrant("MLP", standardised, _network),
]
_BASELINE = Entrant("Commonest class", unscaled, lambda seed: DummyClassifier())


@dataclass(frozen=True)
class PaperCohort:
    name: str
    data: Dataset
    held_out: int
    """The paper's centroid figures are fractions of this many rows."""
    published: list[float]
    """Its Table 5: accuracy for the unscaled centroids, then for the rivals."""

    def last_rows(self, seed: int) -> list[Split]:
        rows = np.arange(len(self.data.labels))
        return [(seed, rows[: -self.held_out], rows[-self.held_out :])]


def cohorts(bench: Bench) -> list[PaperCohort]:
    original = load_public("breast-cytology", bench.data_dir)
    diagnostic = load_public("breast-nuclei", bench.data_dir)
    # The paper asks about recurrence at any time, of every patient; the served task does not.
    table = read_table(downloads.fetch(downloads.WPBC, bench.data_dir))
    prognostic = replace(
        load_public("breast-recurrence", bench.data_dir),
        values=table[:, 3:],
        labels=table[:, 1].astype(np.intp),
        patients=table[:, 0].astype(np.intp),
        months=None,
    )
    return [
        PaperCohort(
            "Original",
            original,
            208,
            [98.56, 99.04, 91.35, 95.74, 97.35, 96.91, 97.50],
        ),
        PaperCohort("WDBC", diagnostic, 171, [93.57, 92.40, 87.72, 92.32, 96.25, 97.50, 96.96]),
        PaperCohort("WPBC", prognostic, 59, [59.32, 59.32, 76.27, 64.74, 71.05, 75.26, 68.95]),
    ]


def reproduce(bench: Bench) -> PaperReport:
    entrants = [*UNSCALED, *_STANDARDISED, *_RIVALS, _BASELINE]
    tables, crossed = [], {}
    for cohort in cohorts(bench):
        name, data = cohort.name, cohort.data
        split = bench.compare(f"{name}, one split", data, cohort.last_rows(bench.seed), entrants)
        tenfold = bench.compare(f"{name}, 10-fold", data, bench.ungrouped(data, 10), _RIVALS)
        crossed[name] = bench.compare(f"{name}, CV", data, bench.grouped(data), entrants)
        tables.append(_table(cohort, split, tenfold, crossed[name], bench.protocol.folds))
    return PaperReport(
        "Nearest centroid (Takcı 2016)",
        "for the centroids, one split that holds out the last 30% of the file; for the rivals, "
        "10-fold cross-validation. The paper says 10-fold throughout, but its centroid figures "
        "are fractions of 208, 171 and 59 rows. WPBC's label is recurrence at any time.",
        tables,
        [
            PaperPlot(
                "roc", "ROC curves under cross-validation", (11, 3.9), partial(_draw_roc, crossed)
            )
        ],
    )


def _table(
    cohort: PaperCohort,
    split: dict[str, Result],
    tenfold: dict[str, Result],
    crossed: dict[str, Result],
    folds: int,
) -> PaperTable:
    published = dict(zip([e.name for e in UNSCALED + _RIVALS], cohort.published, strict=True))
    rows = [
        [
            name,
            f"{published[name]:.2f}" if name in published else NO_FIGURE,
            percent((split | tenfold)[name].mean(accuracy), 2),
            with_margin(result, folds),
            f"{result.mean(auc):.3f}",
            fit_milliseconds(result),
            f"{1e6 * np.median(result.each(lambda t: t.answer_seconds / len(t.truth))):.1f}",
        ]
        for name, result in crossed.items()
    ]
    same_split = ", ".join(f"{name} {percent(split[name].mean(accuracy), 2)}" for name in tenfold)
    return PaperTable(
        f"{cohort.name}: accuracy, %",
        ["Classifier", "Paper", "Paper's protocol", "CV", "CV AUC", "Fit, ms", "Classify, µs/row"],
        rows,
        [f"The rivals on the centroids' split: {same_split}."],
    )


def _draw_roc(crossed: dict[str, dict[str, Result]], figure: Figure) -> None:
    """Each curve is the mean of the folds' curves, since scores do not compare across fits."""
    false_rates = np.linspace(0, 1, 201)
    panels = figure.subplots(1, len(crossed), sharey=True)
    for axes, (cohort, results) in zip(panels, crossed.items(), strict=True):
        for entrant in [*UNSCALED, *_RIVALS]:
            trials = results[entrant.name].trials
            curves = [
                np.interp(false_rates, *roc_curve(t.truth, t.scores[:, 1])[:2]) for t in trials
            ]
            style = "-" if entrant in UNSCALED else "--"
            axes.plot(false_rates, np.mean(curves, axis=0), style, label=entrant.name, lw=1.3)
        axes.set(title=cohort, xlabel="1 − specificity")
    panels[0].set_ylabel("Sensitivity")
    panels[0].legend(loc="lower right", frameon=False)
