"""Deng 2021: eight imputers crossed with four classifiers, on Mammographic Mass."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from training.data.public import load_public
from training.reproduce.engine import Bench, Entrant
from training.reproduce.imputers import IMPUTERS, filled_by
from training.reproduce.preparation import untouched
from training.reproduce.report import (
    NO_FIGURE,
    OVER_FIRST,
    PaperPlot,
    PaperReport,
    PaperTable,
    lead,
    percent,
    spread,
)
from training.reproduce.results import (
    Result,
    accuracy,
    auc,
    margin,
    precision,
    recall,
    specificity,
)

_MEASURES = [accuracy, precision, specificity, recall, auc]
_PROPOSED = "kmeans-KNN + SVM"
_UNFILLED = "Unfilled + XGBoost"
_RADIOLOGIST = Entrant.one_field("birads")


def _xgboost(seed: int) -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(max_depth=1, n_jobs=1, random_state=seed)


_CLASSIFIERS: dict[str, Callable[[int], Any]] = {
    "SVM": lambda seed: SVC(kernel="linear"),
    "XGBoost": _xgboost,
    "forest": lambda seed: RandomForestClassifier(100, max_depth=1, random_state=seed),
    "3-NN": lambda seed: KNeighborsClassifier(3),
}


def _entrants() -> list[Entrant]:
    preparations = {name: filled_by(fill) for name, fill in IMPUTERS.items()}
    return [
        *(
            Entrant(f"{imputer} + {classifier}", prepare, estimator)
            for classifier, estimator in _CLASSIFIERS.items()
            for imputer, prepare in preparations.items()
        ),
        Entrant(_UNFILLED, untouched, _xgboost),
        Entrant.served("kmeans-knn-svm"),
        _RADIOLOGIST,
    ]


def reproduce(bench: Bench) -> PaperReport:
    data = load_public("mammographic-mass", bench.data_dir)
    listed, folds = _entrants(), bench.protocol.folds
    entrants = [e for e in listed if e.estimator is not _xgboost or find_spec("xgboost")]
    holdouts = bench.holdouts(data)
    split = bench.compare("Imputers, one split", data, holdouts[:1], entrants)
    crossed = bench.compare("Imputers, CV", data, bench.grouped(data), entrants)
    headline = [entrant for entrant in entrants if entrant.name in (_PROPOSED, _UNFILLED)]
    luck = bench.compare("Imputers, other splits", data, holdouts, headline)
    pairs = zip(crossed[_PROPOSED].trials, crossed[_RADIOLOGIST.name].trials, strict=True)
    alike = np.concatenate([ours.answers == theirs.answers for ours, theirs in pairs]).mean()
    notes = [
        "Each cell is the paper's protocol / CV. The paper's text has figures for one row only.",
        f"Under CV, {percent(alike)}% of {_PROPOSED}'s answers are those of {_RADIOLOGIST.name}.",
        *(f"The accuracy of {name} runs {spread(result)}." for name, result in luck.items()),
    ]
    if len(entrants) < len(listed):
        notes.append("XGBoost is not installed. Install clinfer's `xgboost` extra for its rows.")
    table = PaperTable(
        "Imputer and classifier, %",
        [
            *("Imputer + classifier", "Paper", "Accuracy", "Precision", "Specificity"),
            *("Recall", "AUC", OVER_FIRST),
        ],
        [_row(entrant.name, split, crossed, folds) for entrant in listed],
        notes,
    )
    return PaperReport(
        "kmeans-KNN + SVM (Deng 2021)",
        "one random 70/30 split. The imputer completes the training rows, and linear regression "
        "the held-out rows. Categories are their number codes, and fields are standardised.",
        [table],
        [PaperPlot("accuracy", "Accuracy by imputer", (8, 3.6), partial(_draw, crossed, folds))],
    )


def _row(name: str, split: dict[str, Result], crossed: dict[str, Result], folds: int) -> list[str]:
    published = "accuracy 78.2, AUC 78.9" if name == _UNFILLED else NO_FIGURE
    if name not in crossed:
        return [name, published, "needs XGBoost", *[""] * len(_MEASURES)]
    cells = [
        f"{percent(split[name].mean(m))} / {percent(crossed[name].mean(m))}" for m in _MEASURES
    ]
    gain = "" if name == _PROPOSED else lead(crossed[name], crossed[_PROPOSED], folds)
    return [name, published, *cells, gain]


def _draw(crossed: dict[str, Result], folds: int, figure: Figure) -> None:
    axes = figure.subplots()
    for offset, classifier in enumerate(_CLASSIFIERS):
        names = [f"{imputer} + {classifier}" for imputer in IMPUTERS]
        if names[0] in crossed:
            axes.errorbar(
                [place + 0.15 * (offset - 1.5) for place in range(len(names))],
                [100 * crossed[name].mean(accuracy) for name in names],
                [100 * margin(crossed[name].each(accuracy), folds) for name in names],
                fmt="osD^"[offset],
                label=classifier,
            )
    axes.set_xticks(range(len(IMPUTERS)), list(IMPUTERS))
    axes.set_ylabel("CV accuracy, % (95% interval)")
    figure.legend(loc="outside upper center", ncols=len(_CLASSIFIERS), frameon=False)
