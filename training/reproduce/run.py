"""Runs `clinfer reproduce`."""

from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from models.errors import ClinferError
from training.data.downloads import DataUnavailableError
from training.reports.terminal import console
from training.reproduce.engine import Bench
from training.reproduce.papers import centroid, fish_forest, h_svm, kmeans_knn, kmeans_tree
from training.reproduce.report import PaperReport

PAPERS: dict[str, Callable[[Bench], PaperReport]] = {
    "centroid": centroid.reproduce,
    "h-svm": h_svm.reproduce,
    "kmeans-knn-svm": kmeans_knn.reproduce,
    "kmeans-tree": kmeans_tree.reproduce,
    "fish-forest": fish_forest.reproduce,
}


def run_reproduction(papers: list[str], bench: Bench, out: Path | None) -> None:
    """A paper whose data is missing does not stop the others, but fails the run at its end."""
    if not set(papers) <= set(PAPERS):
        raise ClinferError(f"Unknown paper. Use one of: {', '.join(PAPERS)}.")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    screen, protocol, not_run = console(), f"{bench.protocol}, seed {bench.seed}", []
    for paper in dict.fromkeys(papers or PAPERS):
        try:
            # Idle BLAS threads spin, which would count as the classifiers' CPU time.
            with threadpool_limits(1):
                report = PAPERS[paper](bench)
        except DataUnavailableError as error:
            not_run.append(f"{paper} was not run: {error}")
            continue
        report.show(screen, protocol)
        if out:
            report.write(out / f"{paper}.md", protocol)
            screen.print(f"Wrote {out / paper}.md and its plots.")
    if not_run:
        raise DataUnavailableError("\n".join(not_run))
