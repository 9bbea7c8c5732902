"""Reads a command's labelled file, and says what was read."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from models.store.model import Model
    from models.tables.options import ReadOptions
    from models.tasks.task import Task
    from training.data.dataset import Dataset


def read_and_show(
    task: "Task",
    path: Path,
    options: "ReadOptions",
    model: "Model | None",
    by: str | None = None,
    *,
    absent_means: str = "imputed in every row",
    to_stderr: bool = False,
) -> "Dataset":
    from training.data.labelled import read_labelled

    data = read_labelled(task, path, options, model, by)
    assert data.reading is not None
    typer.echo("\n".join(data.reading.lines(absent_means)), err=to_stderr)
    return data
