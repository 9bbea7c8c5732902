"""Time and memory of `clinfer train`, with its full evaluation: python -m benchmarks.training

It needs Linux, and CLINFER_DATA_DIR for the public sets.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import make_classification
from sklearn.preprocessing import minmax_scale

from benchmarks.drills.memory import mebibytes
from benchmarks.tables import print_table
from models.tasks.task import find_task
from tests.support.server import CLINFER
from training.methods import METHODS, PUBLIC_TASKS

LARGE_TASK = "breast-nuclei"
HEAD = ("Model", "Data", "Seconds", "CPU seconds", "Peak MiB, all processes")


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


def measure(model, task, *options):
    """The memory is the sum of each process's own peak, so it errs high."""
    with tempfile.TemporaryDirectory() as out:
        command = [CLINFER, "train", task, "--model", model, "--out", out, *options]
        started, cpu, peaks = time.perf_counter(), cpu_seconds(), {}
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                note_peaks(process.pid, peaks)
                time.sleep(0.1)
        if process.returncode:
            sys.exit(f"{model} failed on {task}.")
        seconds = time.perf_counter() - started
    return f"{seconds:.0f}", f"{cpu_seconds() - cpu:.0f}", f"{sum(peaks.values()):.0f}"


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
    parser.add_argument("--only", choices=["public", "generated"])
    parser.add_argument("--rows", action="append", type=int, help="a size of generated file")
    arguments = parser.parse_args()
    models = arguments.model or list(METHODS)
    public = [] if arguments.only == "generated" else public_rows(models)
    generated = [] if arguments.only == "public" else generated_rows(models, arguments.rows)
    print_table(HEAD, [*public, *generated])
