"""Wang, Qu, Liu and Zhu: a resampled, swarm-tuned forest against three rivals, on WDBC."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from models.record import Floats, Ints
from training.data.public import load_public
from training.estimators.fish_forest import FishForestClassifier
from training.estimators.parts.smote import Resampler, weighted_smote
from training.reproduce.engine import Bench, Entrant
from training.reproduce.preparation import standardised, unscaled
from training.reproduce.report import (
    NO_FIGURE,
    OVER_FIRST,
    PaperPlot,
    PaperReport,
    PaperTable,
    lead,
    percent,
    spread,
    with_margin,
)
from training.reproduce.results import Result, accuracy, f1, recall
from training.reproduce.searches import BUDGETS, Searched, run_searches

Searches = list[dict[tuple[str, int], Searched]]
"""For each split."""


def oversample(x: Floats, labels: Ints, generator: np.random.Generator) -> tuple[Floats, Ints]:
    counts = np.bincount(labels)
    copies = [
        generator.choice(np.flatnonzero(labels == label), lacking)
        for label, lacking in enumerate(counts.max() - counts)
    ]
    rows = np.concatenate([np.arange(len(x)), *copies])
    return x[rows], labels[rows]


def undersample(x: Floats, labels: Ints, generator: np.random.Generator) -> tuple[Floats, Ints]:
    counts = np.bincount(labels)
    classes = (np.flatnonzero(labels == label) for label in range(len(counts)))
    rows = np.concatenate([generator.permutation(members)[: counts.min()] for members in classes])
    return x[rows], labels[rows]


def _published_size(name: str, resampler: Resampler) -> Entrant:
    """Unlike the served forest's, its leaves may hold a single patient, as the paper's may."""
    forest = partial(FishForestClassifier, 18, 9, resampler=resampler, min_patients=1)
    return Entrant(name, standardised, lambda seed: forest(random_state=seed))


_PROPOSED = _published_size("Fish forest, 18 trees of depth 9", weighted_smote)
_RIVALS = [
    Entrant.served("fish-forest"),
    Entrant("Forest", standardised, lambda seed: RandomForestClassifier(random_state=seed)),
    Entrant("RBF SVM", standardised, lambda seed: SVC()),
    Entrant("RBF SVM, unscaled", unscaled, lambda seed: SVC()),
    Entrant("Logistic", standardised, lambda seed: LogisticRegression()),
]
_RESAMPLED = [
    _published_size("Random oversampling", oversample),
    _published_size("Random undersampling", undersample),
    _published_size("No resampling", lambda x, labels, generator: (x, labels)),
]
# The rivals' recall is given as a difference from 95.2, and their F1 in a unit that is unclear.
_PUBLISHED = {
    _PROPOSED.name: "97.5 / 95.2 / 97",
    "Forest": f"92.5 / 93.2 / {NO_FIGURE}",
    "RBF SVM": f"91.4 / 90.2 / {NO_FIGURE}",
    "Logistic": f"95.3 / 94.2 / {NO_FIGURE}",
}


def reproduce(bench: Bench) -> PaperReport:
    data, folds = load_public("breast-nuclei", bench.data_dir), bench.protocol.folds
    entrants, holdouts = [_PROPOSED, *_RIVALS, *_RESAMPLED], bench.holdouts(data)
    split = bench.compare("Forest, one split", data, holdouts[:1], entrants)
    crossed = bench.compare("Forest, CV", data, bench.grouped(data), entrants)
    luck = bench.compare("Forest, other splits", data, holdouts, [_PROPOSED])[_PROPOSED.name]
    (once, *searched) = bench.each_split(
        "Searches", data, [holdouts[0], *bench.grouped(data)], run_searches
    )

    def row(name: str) -> list[str]:
        ours = (
            " / ".join(percent(results[name].mean(measure)) for measure in (accuracy, recall, f1))
            for results in (split, crossed)
        )
        gain = "" if name == _PROPOSED.name else lead(crossed[name], crossed[_PROPOSED.name], folds)
        return [name, _PUBLISHED.get(name, NO_FIGURE), *ours, gain]

    header = ["Paper", "Paper's protocol", "CV", OVER_FIRST]
    tables = [
        PaperTable(
            "Classifiers: accuracy / recall / F1, %",
            ["Classifier", *header],
            [row(entrant.name) for entrant in (_PROPOSED, *_RIVALS)],
            [f"The first row's accuracy runs {spread(luck)}."],
        ),
        PaperTable(
            "Resampling, for 18 trees of depth 9: accuracy / recall / F1, %",
            ["Resampling", *header],
            [["Weighted SMOTE", *row(_PROPOSED.name)[1:]], *(row(e.name) for e in _RESAMPLED)],
        ),
        _search_table(once, searched, folds),
    ]
    return PaperReport(
        "Fish-swarm forest (Wang, Qu, Liu and Zhu)",
        "one split, whose sizes are not in the text; a random 70/30 split stands in for it.",
        tables,
        [
            PaperPlot(
                "sizes", "The score that the searches see", (6.5, 3.6), partial(_draw, searched)
            )
        ],
    )


def _search_table(
    once: dict[tuple[str, int], Searched], searched: Searches, folds: int
) -> PaperTable:
    results = {key: Result([fold[key].trial for fold in searched]) for key in once}
    rows = []
    for (name, budget), result in results.items():
        boards = [fold[name, budget].board for fold in searched]
        rows.append(
            [
                name,
                f"{np.mean([board.fits for board in boards]):.0f}",
                f"{1 - np.mean([board.tried[board.best] for board in boards]):.4f}",
                percent(accuracy(once[name, budget].trial)),
                with_margin(result, folds),
                "" if name == "Swarm" else lead(result, results["Swarm", budget], folds),
            ]
        )
    return PaperTable(
        "Searches at an equal number of fits: accuracy, %",
        ["Search", "Fits", "Best inner Brier", "Paper's protocol", "CV", "CV over the swarm"],
        rows,
        [
            "A fit is one forest size, scored by cross-validation inside the training rows. "
            "The paper gives no figures for other searches."
        ],
    )


def _draw(searched: Searches, figure: Figure) -> None:
    """From the larger grid, whose sizes are the same in every fold."""
    grids = [fold["Grid", max(BUDGETS)].board.tried for fold in searched]
    axes, counts = figure.subplots(), sorted({trees for trees, _ in grids[0]})
    for depth in (2, 3, 5, 9):
        brier = [1 - np.mean([grid[trees, depth] for grid in grids]) for trees in counts]
        axes.plot(counts, brier, ".-", label=f"depth {depth}")
    axes.set(xlabel="Trees", ylabel="Inner Brier score, mean of folds")
    figure.legend(loc="outside right upper", frameon=False)
