"""Scoring files: `python -m benchmarks.files`. Linux only.

The rows are WDBC's with noise, and 5% of the cells are empty. The rival is the script that a site
would write: pandas reads and writes, and a fitted scikit-learn pipeline imputes and predicts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import joblib
import numpy as np
import polars as pl
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.tables import print_table
from tests.support.data import as_cases
from tests.support.server import CLINFER, environment, serving
from training.data.public import load_public

TASK = "breast-nuclei"
SHARE_EMPTY = 0.05
# It does less than clinfer: no validation, review flags or list of what was imputed.
RIVAL = """
import sys, joblib, pandas as pd
model, source, out, as_text = joblib.load(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4:]
table = pd.read_csv(source, dtype=object if as_text else {"id": str})
probabilities = model.predict_proba(table.iloc[:, 1:].to_numpy(dtype=float))
table["class"] = pd.Series(probabilities.argmax(axis=1)).map({0: "benign", 1: "malignant"})
table[["probability_benign", "probability_malignant"]] = probabilities
table.to_csv(out, index=False)
"""


def noisy_rows(data, count, seed):
    generator = np.random.default_rng(seed)
    values = data.values[generator.integers(len(data.labels), size=count)]
    values = values * generator.normal(1, 0.01, values.shape)
    return np.where(generator.random(values.shape) < SHARE_EMPTY, np.nan, values)


def write_rows(data, count, path):
    with path.open("wb") as file:
        for start in range(0, count, 50_000):
            values = noisy_rows(data, min(50_000, count - start), start)
            table = pl.DataFrame(values, data.task.field_names, nan_to_null=True)
            ids = (pl.int_range(pl.len()) + start).cast(str).str.zfill(8).alias("id")
            table = table.select(ids, pl.all().round_sig_figs(4))
            table.write_csv(file, include_header=not start)
    return path


def measured(*command):
    """Wall seconds, CPU seconds and peak MB. A small go-between keeps our own memory out of it."""
    script = (
        "import resource, subprocess, sys, time; began = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True);"
        "r = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(time.perf_counter() - began, r.ru_utime + r.ru_stime, r.ru_maxrss * 1024 / 1e6)"
    )
    command = [sys.executable, "-c", script, *map(str, command)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment())
    if done.returncode:
        raise SystemExit(done.stderr)
    return tuple(map(float, done.stdout.split()[-3:]))


def commands(data, folder, sizes, repeats):
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000))
    joblib.dump(pipeline.fit(data.values, data.labels), fitted := folder / "pipeline.joblib")
    out, rows = folder / "out.csv", []
    for size in sizes:
        source = write_rows(data, size, folder / "rows.csv")
        rival = [sys.executable, "-c", RIVAL, fitted, source, out]
        our_seconds, our_classes = None, None
        for name, command in {
            "clinfer score": [CLINFER, "score", TASK, source, "--out", out, "--overwrite"],
            "pandas + scikit-learn, cells as numbers": rival,
            "pandas + scikit-learn, cells as text": [*rival, "text"],
        }.items():
            wall, cpu, peak = np.median([measured(*command) for _ in range(repeats)], axis=0)
            classes = pl.read_csv(out, columns=["class"]).to_series()
            if our_classes is None:
                our_seconds, our_classes = wall, classes
            if len(classes) != size or (classes == our_classes).sum() < 0.9 * size:
                raise SystemExit(f"{name} lost rows, or does not agree with clinfer.")
            figures = f"{wall:.1f}", f"{cpu:.1f}", f"{peak:.0f}", f"{wall / our_seconds:.1f}×"
            rows.append([f"{size:,}", name, *figures])
    print_table(["Rows", "Program", "Seconds", "CPU seconds", "Peak MB", "Against clinfer"], rows)


def peak_mb(pid):
    """The sum of the peaks of a process and its children."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
        peak = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    except (OSError, IndexError):  # It has just ended.
        return 0
    return peak + sum(peak_mb(child) for children in lists for child in children.split())


def alongside(server, single, work):
    """How long `work` takes, with the latency of single predictions meanwhile."""

    def timed():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    latencies, peak = [], 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(timed)
        while not running.done():
            began = time.perf_counter()
            server.client.post("/predict", json=single).raise_for_status()
            latencies.append((time.perf_counter() - began) * 1000)
            peak = max(peak, peak_mb(server.process.pid))
            time.sleep(0.005)
    spread = [f"{ms:.1f}" for ms in np.percentile(latencies, [50, 99, 100])]
    return [f"{running.result():.2f}", f"{peak:.0f}", *spread]


def uploads(data, folder, size):
    large = write_rows(data, size, folder / "large.csv").read_bytes()
    small = write_rows(data, 100, folder / "small.csv").read_bytes()
    single = {"task": TASK, "features": as_cases(data.task, data.values[:1])[0]}
    with serving(folder) as server, httpx.Client(base_url=server.url, timeout=600) as client:

        def upload(body):
            url = f"/predict/file?task={TASK}"
            return lambda: client.post(url, content=body).raise_for_status()

        loads = {
            "Nothing": lambda: time.sleep(2),
            "First upload, 100 rows": upload(small),
            "Next upload, 100 rows": upload(small),
            f"Upload, {size:,} rows": upload(large),
        }
        rows = [[name, *alongside(server, single, work)] for name, work in loads.items()]
    head = ["Upload, audited", "Seconds", "Server's peak MB so far"]
    print_table([*head, "Single p50 ms", "Single p99 ms", "Single worst ms"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--upload-rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=1, help="The median is shown.")
    arguments = parser.parse_args()
    data = load_public(TASK)
    print(f"{len(os.sched_getaffinity(0))} cores.\n")
    with tempfile.TemporaryDirectory() as folder:
        commands(data, Path(folder), arguments.rows, arguments.repeats)
        uploads(data, Path(folder), arguments.upload_rows)


if __name__ == "__main__":
    main()
