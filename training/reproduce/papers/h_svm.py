"""Yu, Fan, Zhu and Xiong: an SVM on memberships of Ward clusters against a plain one, on WDBC."""

from functools import partial
from typing import Literal

from matplotlib.figure import Figure
from scipy.cluster.hierarchy import dendrogram
from sklearn.svm import SVC

from training.data.public import load_public
from training.estimators.h_svm import HSvmClassifier
from training.estimators.parts.ward import ClassTrees, WardTree
from training.reproduce.engine import Bench, Entrant
from training.reproduce.preparation import standardised, unscaled
from training.reproduce.report import (
    NO_FIGURE,
    PaperPlot,
    PaperReport,
    PaperTable,
    fit_milliseconds,
    percent,
    with_margin,
)
from training.reproduce.results import accuracy, auc

_PUBLISHED_PATTERNS = (10, 5)
_DENDROGRAM_LEAVES = 30


def _h_svm(name: str, patterns: tuple[int, ...] | Literal["theta"]) -> Entrant:
    """The paper gives no C or gamma. Both are left at 1, scikit-learn's, so nothing is searched."""
    return Entrant(
        name, standardised, lambda seed: HSvmClassifier(patterns, gamma=1, C=1, random_state=seed)
    )


_AS_PUBLISHED = _h_svm("H-SVM, 10 + 5 patterns", patterns=_PUBLISHED_PATTERNS)
_PLAIN = Entrant("Linear SVM, unscaled", unscaled, lambda seed: SVC(kernel="linear"))
_ENTRANTS = [
    _AS_PUBLISHED,
    _h_svm("H-SVM, K by θ", patterns="theta"),
    Entrant.served("h-svm"),
    _PLAIN,
    Entrant("Linear SVM, standardised", standardised, lambda seed: SVC(kernel="linear")),
    Entrant("RBF SVM, standardised", standardised, lambda seed: SVC()),
]
_PUBLISHED = {_AS_PUBLISHED.name: ("96.5 and 97.5", "208.8"), _PLAIN.name: ("95.3", "15891.3")}


def reproduce(bench: Bench) -> PaperReport:
    data = load_public("breast-nuclei", bench.data_dir)
    tenfold = bench.compare("H-SVM, 10-fold", data, bench.ungrouped(data, 10), _ENTRANTS)
    crossed = bench.compare("H-SVM, CV", data, bench.grouped(data), _ENTRANTS)
    rows = []
    for name, result in crossed.items():
        published, milliseconds = _PUBLISHED.get(name, (NO_FIGURE, NO_FIGURE))
        ours = [percent(tenfold[name].mean(accuracy)), with_margin(result, bench.protocol.folds)]
        rows.append(
            [
                name,
                published,
                *ours,
                f"{result.mean(auc):.3f}",
                milliseconds,
                fit_milliseconds(result),
            ]
        )
    comparison = PaperTable(
        "WDBC: accuracy, %, and training time",
        ["Classifier", "Paper", "Paper's protocol", "CV", "CV AUC", "Paper, ms", "One fit, ms"],
        rows,
        ["The served model's time includes its search for K, C and gamma."],
    )
    grown = ClassTrees(data.values, data.labels, data.patients, bench.seed).trees
    trees = dict(zip(data.task.classes, grown, strict=True))
    return PaperReport(
        "H-SVM (Yu, Fan, Zhu and Xiong)",
        "not stated; one pass of 10-fold cross-validation stands in for it.",
        [comparison, _theta_table(trees)],
        [
            PaperPlot(
                "patterns", "θ against K, and the dendrograms", (9, 5.2), partial(_draw, trees)
            )
        ],
    )


def _theta_table(trees: dict[str, WardTree]) -> PaperTable:
    rows = []
    for (name, tree), published in zip(trees.items(), _PUBLISHED_PATTERNS, strict=True):
        best, thetas = tree.best_count(), tree.thetas
        rank = sorted(thetas, key=thetas.__getitem__).index(published) + 1
        at_published = f"{thetas[published]:.3f}", f"{rank} of {len(thetas)}"
        rows.append([name, str(published), *at_published, str(best), f"{thetas[best]:.3f}"])
    header = ["Class", "Paper's K", "θ there", "Its rank", "K of least θ", "θ there"]
    return PaperTable("Number of patterns, on all rows", header, rows)


def _draw(trees: dict[str, WardTree], figure: Figure) -> None:
    columns = figure.subplots(2, len(trees)).T
    for (curve, branches), (name, tree), published in zip(
        columns, trees.items(), _PUBLISHED_PATTERNS, strict=True
    ):
        curve.plot(list(tree.thetas), list(tree.thetas.values()), ".-", color="0.4")
        for count, marker, label in (tree.best_count(), "o", "least θ"), (published, "s", "paper"):
            curve.plot(count, tree.thetas[count], marker, markersize=8, label=label)
        curve.set(title=name, xlabel="K", ylabel="θ")
        curve.legend(frameon=False)
        dendrogram(
            tree.linkage,
            _DENDROGRAM_LEAVES,
            "lastp",
            no_labels=True,
            ax=branches,
            color_threshold=0,
        )
        branches.set(xlabel=f"The last {_DENDROGRAM_LEAVES} clusters", ylabel="Ward distance")
