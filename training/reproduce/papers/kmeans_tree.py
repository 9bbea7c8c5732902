"""Yücebaş and Kınacı 2016: a tree that learns k-means clusters, against four rivals.

The paper's data is private, so this runs on Kim 2017.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from models.inference.encoding import Legend
from models.record import Floats, Ints
from models.scorers.kmeans_tree import KMeansTreeScorer
from training.data.dataset import Dataset
from training.data.public import load_public
from training.estimators.kmeans_tree import KMeansTreeClassifier
from training.estimators.parts.clusters import centres_of
from training.fitting.predictor import fit_pipeline
from training.methods import find_method
from training.reproduce.c45 import C45Classifier
from training.reproduce.engine import Bench, Entrant
from training.reproduce.preparation import Preparation, PreparedRows, standardised, untouched
from training.reproduce.report import (
    NO_FIGURE,
    PaperPlot,
    PaperReport,
    PaperTable,
    percent,
    with_margin,
)
from training.reproduce.results import Result, accuracy, auc

_MODEL = "kmeans-tree"
_LEAF_ROWS = 2
_FOLDS = 5
_LEVELS_DRAWN = 3


class NamedClusters(KMeansTreeClassifier):
    """Answers with the commonest diagnosis of the predicted cluster, not of the leaf."""

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> KMeansTreeScorer:
        scorer = super()._learn(x, labels, patients)
        diagnoses = cross_table(self.labels_, labels)[scorer.cluster]
        return scorer.model_copy(update={"diagnoses": diagnoses})


def cross_table(cluster: Ints, labels: Ints) -> Ints:
    """(clusters, classes): how many rows."""
    counts = np.zeros((cluster.max() + 1, labels.max() + 1), dtype=np.intp)
    np.add.at(counts, (cluster, labels), 1)
    return counts


def by_diagnosis(seen: Dataset, unseen: Dataset, seed: int) -> tuple[PreparedRows, PreparedRows]:
    """A leaf of the paper's tree counts rows, not patients."""
    training, held_out = standardised(seen, unseen, seed)
    return replace(training, patients=np.arange(len(training.x))), held_out


def by_cluster(seen: Dataset, unseen: Dataset, seed: int) -> tuple[PreparedRows, PreparedRows]:
    """A training row's label is its cluster, and a held-out row's is the nearest centre."""
    training, held_out = by_diagnosis(seen, unseen, seed)
    cluster = KMeansTreeClassifier(random_state=seed).fit(training.x, training.labels).labels_
    nearest = pairwise_distances_argmin(held_out.x, centres_of(training.x, cluster))
    return replace(training, labels=cluster), replace(held_out, labels=nearest)


def _rivals(tree_name: str, prepare: Preparation) -> list[Entrant]:
    return [
        Entrant(tree_name, prepare, lambda seed: C45Classifier(_LEAF_ROWS, confidence=None)),
        Entrant("10-NN", prepare, lambda seed: KNeighborsClassifier(10)),
        Entrant("MLP", prepare, lambda seed: MLPClassifier((20,), max_iter=300, random_state=seed)),
        Entrant("RBF SVM", prepare, lambda seed: SVC()),
        Entrant("Commonest label", prepare, lambda seed: DummyClassifier()),
    ]


def _variant(name: str, kind: type[KMeansTreeClassifier]) -> Entrant:
    return Entrant(
        f"K-means tree, {name}",
        by_diagnosis,
        lambda seed: kind(min_patients=_LEAF_ROWS, random_state=seed),
    )


_DIAGNOSERS = [
    _variant("cluster's commonest class", NamedClusters),
    _variant("leaf's commonest class", KMeansTreeClassifier),
    Entrant.served(_MODEL),
    *_rivals("Tree", by_diagnosis),
    Entrant.one_field("ght"),
]
_PUBLISHED = {
    "K-means tree": "80.8 / 0.839",
    "Tree": "64.8 / 0.735",
    "10-NN": "60.8 / 0.798",
    "MLP": "60.9 / 0.840",
    "RBF SVM": "66.4 / 0.779",
}


def reproduce(bench: Bench) -> PaperReport:
    data, folds = load_public("glaucoma", bench.data_dir), bench.protocol.folds
    everyone, _ = by_cluster(data, data, bench.seed)
    clustered = replace(data, values=everyone.x, labels=everyone.labels)
    agreement = _table(
        "Against the clusters",
        {"K-means tree": _PUBLISHED["K-means tree"]},
        bench.compare(
            "Clusters, 5-fold",
            clustered,
            bench.ungrouped(clustered, _FOLDS),
            _rivals("K-means tree", untouched),
        ),
        bench.compare(
            "Clusters, CV", data, bench.grouped(data), _rivals("K-means tree", by_cluster)
        ),
        folds,
    )
    diagnosis = _table(
        "Against the diagnosis",
        _PUBLISHED,
        bench.compare("Diagnosis, 5-fold", data, bench.ungrouped(data, _FOLDS), _DIAGNOSERS),
        bench.compare("Diagnosis, CV", data, bench.grouped(data), _DIAGNOSERS),
        folds,
    )
    counts = cross_table(everyone.labels, data.labels).tolist()
    clusters = PaperTable(
        "Diagnoses by cluster",
        ["Cluster", *data.task.classes],
        [[str(cell) for cell in (number, *row)] for number, row in enumerate(counts, 1)],
        ["On all rows. The served model has other columns, and so other clusters."],
    )
    draw = partial(_draw, data, bench.seed)
    return PaperReport(
        "K-means tree (Yücebaş and Kınacı 2016)",
        "one pass of 5-fold cross-validation by row; against the clusters, all rows are clustered "
        "first. The paper's figures are from its 131 private patients in three classes, and ours "
        "from Kim 2017, so compare the order of the rows and not the figures. ght is its "
        "number code, except in the served model.",
        [agreement, diagnosis, clusters],
        [PaperPlot("tree", "The top of the served tree, fitted on all rows", (10, 4.2), draw)],
    )


def _table(
    title: str,
    published: dict[str, str],
    fivefold: dict[str, Result],
    crossed: dict[str, Result],
    folds: int,
) -> PaperTable:
    rows = [
        [
            name,
            published.get(name, NO_FIGURE),
            f"{percent(fivefold[name].mean(accuracy))} / {fivefold[name].mean(auc):.3f}",
            f"{with_margin(result, folds)} / {result.mean(auc):.3f}",
        ]
        for name, result in crossed.items()
    ]
    return PaperTable(
        f"{title}: accuracy, % / AUC", ["Classifier", "Paper", "Paper's protocol", "CV"], rows
    )


def _draw(data: Dataset, seed: int, figure: Figure) -> None:
    estimator = KMeansTreeClassifier(random_state=seed)
    pipeline, _ = fit_pipeline(data, find_method(_MODEL), estimator, seed)
    legend = Legend(data.task.classes, data.task.fields, pipeline.imputer.layout, pipeline.scaler)
    assert isinstance(pipeline.scorer, KMeansTreeScorer)
    axes = figure.subplots()
    axes.set(xlim=(0, 1), ylim=(_LEVELS_DRAWN + 0.4, -0.4))
    axes.set_axis_off()
    _draw_node(axes, pipeline.scorer, legend, node=0, across=0.5, level=0, rule="All rows")


def _draw_node(
    axes: Axes,
    scorer: KMeansTreeScorer,
    legend: Legend,
    node: int,
    across: float,
    level: int,
    rule: str,
) -> None:
    counts = zip(scorer.diagnoses[node], legend.classes, strict=True)
    lines = [rule, f"cluster {scorer.cluster[node] + 1}", *(f"{n} {name}" for n, name in counts)]
    if not scorer.tree.is_leaf[node] and level == _LEVELS_DRAWN:
        lines.append("(splits further)")
    elif not scorer.tree.is_leaf[node]:
        for side, goes_left in enumerate((True, False)):
            there = across + (side - 0.5) / 2 ** (level + 1)
            axes.plot([across, there], [level, level + 1], color="0.6")
            child, why = scorer.tree.left[node] + side, scorer.rule(node, goes_left, legend)
            _draw_node(axes, scorer, legend, child, there, level + 1, why)
    colour = colormaps["Pastel2"](scorer.cluster[node])
    box = {"boxstyle": "round", "facecolor": colour, "edgecolor": "0.6"}
    axes.text(across, level, "\n".join(lines), ha="center", va="center", fontsize=8, bbox=box)
