"""Time and memory of `clinfer train`, with its full evaluation: python -m benchmarks.training

`--only shapes` drafts and trains on wide, long and many-class tables, each beside a scikit-learn
script. It needs Linux, and CLINFER_DATA_DIR for the public sets.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import make_classification
from sklearn.preprocessing import minmax_scale

from benchmarks.drills.memory import mebibytes
from benchmarks.generated import Shape, generated_table
from benchmarks.tables import print_table
from models.tasks.task import find_task
from tests.support.server import CLINFER
from training.methods import METHODS, PUBLIC_TASKS

LARGE_TASK = "breast-nuclei"
HEAD = ("Model", "Data", "Seconds", "CPU seconds", "Peak MiB, all processes")
SHAPES_HEAD = (
    "Table",
    "`task init`, s",
    "`train`",
    "Seconds",
    "CPU seconds",
    "Peak MiB, all processes",
    "× the script",
    "× the script on all cores",
)
SHAPES = {
    "categories": Shape(500, categorical=30),
    "numbers": Shape(500, numbers=300),
    "classes": Shape(1000, numbers=30, classes=20),
    "rows": Shape(100_000, numbers=30),
}
LARGER_SHAPES = {
    "mixed": Shape(500, numbers=200, categorical=100),
    "long-and-wide": Shape(5000, numbers=300),
    "most-classes": Shape(2000, numbers=30, classes=50),
    "most-fields": Shape(1000, numbers=1000),
}


def write_generated(path, rows):
    """Correlated fields, overlapping classes, 5% wrong labels, 5% gaps and two rows a patient."""
    task = find_task(LARGE_TASK)
    x, labels = make_classification(
        rows, 30, n_informative=12, n_redundant=10, weights=[0.7], flip_y=0.1, random_state=0
    )
    low, high = np.array([field.limits for field in task.fields]).T
    values = (low + (0.1 + 0.8 * minmax_scale(x)) * (high - low)).round(5)
    values[np.random.default_rng(0).random(values.shape) < 0.05] = np.nan
    table = pl.DataFrame(values, task.field_names, orient="row").fill_nan(None)
    table.with_columns(
        label=np.array(task.classes)[labels], patient=np.arange(rows) // 2
    ).write_csv(path)


def note_peaks(pid, peaks):
    with suppress(OSError, TypeError):  # It has just ended.
        peaks[pid] = mebibytes(pid, "VmHWM")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                note_peaks(child, peaks)


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mebibytes: float
    """The sum of each process's own peak, so it errs high."""

    def cells(self):
        return [f"{figure:.0f}" for figure in vars(self).values()]


def cost_of(*command):
    started, cpu, peaks = time.perf_counter(), cpu_seconds(), {}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            note_peaks(process.pid, peaks)
            time.sleep(0.1)
    if process.returncode:
        sys.exit(f"It failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - started, cpu_seconds() - cpu, sum(peaks.values()))


def training_cost(task, *options):
    with tempfile.TemporaryDirectory() as out:
        return cost_of(CLINFER, "train", task, "--out", out, *options)


def measure(model, task, *options):
    return training_cost(task, "--model", model, *options).cells()


def shape_rows(names, with_script):
    """As a user runs them: with `additive` named, and with no method named."""
    for shape in map((SHAPES | LARGER_SHAPES).get, names):
        with tempfile.TemporaryDirectory() as folder:
            table, task = Path(folder) / "table.csv", Path(folder) / "task.toml"
            generated_table(shape).write_csv(table)
            draft = ["--label", "diagnosis", "--patient", "patient", "--name", "made-up"]
            init = cost_of(CLINFER, "task", "init", table, *draft, "--out", task)
            scripts = [
                cost_of(sys.executable, "-m", "benchmarks.training_script", table, jobs)
                for jobs in (["1", "-1"] if with_script else [])
            ]
            for name, options in (("`additive`", ["--model", "additive"]), ("default", [])):
                cost = training_cost(task, "--data", table, *options)
                ratios = [f"{cost.seconds / s.seconds:.2f} ({s.seconds:.0f} s)" for s in scripts]
                yield shape, f"{init.seconds:.0f}", name, *cost.cells(), *(ratios or "--")


def public_rows(models):
    for model in models:
        for task in PUBLIC_TASKS:
            yield model, task, *measure(model, task)


def generated_rows(models, sizes):
    with tempfile.TemporaryDirectory() as folder:
        for model in models:
            for rows in sizes or ([10_000, 100_000] if model == "additive" else [10_000]):
                write_generated(file := Path(folder) / "generated.csv", rows)
                figures = measure(model, LARGE_TASK, "--data", file)
                yield model, f"{rows:,} generated rows, 30 fields", *figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="append", choices=METHODS, help="default: all")
    parser.add_argument("--only", choices=["public", "generated", "shapes"])
    parser.add_argument("--rows", action="append", type=int, help="a size of generated file")
    parser.add_argument("--shape", action="append", choices=SHAPES | LARGER_SHAPES)
    parser.add_argument("--no-script", action="store_true", help="leave out scikit-learn's times")
    arguments = parser.parse_args()
    models, only = arguments.model or list(METHODS), arguments.only
    if only != "shapes":
        public = [] if only == "generated" else public_rows(models)
        generated = [] if only == "public" else generated_rows(models, arguments.rows)
        print_table(HEAD, [*public, *generated])
    if only in (None, "shapes"):
        print_table(SHAPES_HEAD, [*shape_rows(arguments.shape or SHAPES, not arguments.no_script)])
