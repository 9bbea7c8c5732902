"""clinfer reproduce"""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import DataDir, Jobs, Seed


def reproduce(
    paper: Annotated[
        list[str] | None,
        typer.Option(
            envvar="CLINFER_PAPER",
            help="centroid, h-svm, kmeans-knn-svm, kmeans-tree or fish-forest; repeat for more. "
            "[default: all]",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder to write each paper's Markdown and plots into.")
    ] = None,
    folds: Annotated[
        int, typer.Option(envvar="CLINFER_FOLDS", min=2, max=20, help="Cross-validation folds.")
    ] = 10,
    repeats: Annotated[
        int, typer.Option(envvar="CLINFER_REPEATS", min=1, max=100, help="Times to repeat them.")
    ] = 3,
    data_dir: DataDir = None,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Measure each paper's comparison again, beside its published figures."""
    from training.evaluation.cross_validation import Protocol
    from training.reproduce.engine import Bench
    from training.reproduce.run import run_reproduction

    run_reproduction(paper or [], Bench(Protocol(folds, repeats), seed, jobs or -1, data_dir), out)
