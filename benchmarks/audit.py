"""Time the audit trail at a million records: python -m benchmarks.audit [--records N]"""

import argparse
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import orjson
import uvloop

from app.audit.entry import Entry, new_ids, now_us
from app.audit.records import Filter, moment, pages
from app.audit.store import open_store
from app.audit.trail import Trail
from models.answers.documents import answer_cases
from models.store.catalog import load_catalog
from tests.support.data import as_cases, public
from tests.support.postgres import running_postgres
from tests.support.server import CLINFER, environment

GROUP = 25
LOOK_UPS = 1000
SEARCHES = 30
RARE_EVERY = 4000  # One record in so many is from a quiet caller, for a rare task.


def sample_predictions():
    """A 30-field model, and its (input, result) pairs for the WDBC cases, with random gaps."""
    model = load_catalog().model("breast-nuclei")
    values = public(model.task.name).values.copy()
    values[np.random.default_rng(0).random(values.shape) < 0.07] = np.nan
    cases = as_cases(model.task, values)
    extra = {"id": new_ids(1)[0], "reference": "ACC-1000000", "latency_ms": 0.123}
    pairs = [
        (orjson.dumps(case), orjson.dumps(answer | extra))
        for case, answer in zip(cases, answer_cases(model, cases), strict=True)
        if isinstance(answer, dict)
    ]
    return model, pairs


async def fill(trail, records):
    """Write as the service does. Gives one entry of each group, and the figures."""
    model, pairs = sample_predictions()
    fixed = ("prediction", "pacs", "/predict", model.task.name, model.name, model.version)
    files, samples, wall, cpu = {model.version: model.content}, [], 0, 0
    patients = random.Random(0)
    for start in range(0, records, GROUP):
        entries = [
            Entry(
                *(id_, now_us(), *fixed, f"ACC-{number}", *pairs[number % len(pairs)]),
                *(f"MRN{patients.randrange(records // 3):08}", "left", None, "2026-03-31"),
            )
            for number, id_ in enumerate(new_ids(min(GROUP, records - start)), start)
        ]
        if start % RARE_EVERY == 0:
            entries[-1] = entries[-1]._replace(caller="quiet", task="rare")
        began = time.perf_counter(), time.process_time()
        await trail.record(entries, files)
        wall, cpu = wall + time.perf_counter() - began[0], cpu + time.process_time() - began[1]
        samples.append(entries[0])
    return samples, {
        f"Write in groups of {GROUP}, one at a time": f"{records / wall:,.0f} records/s",
        "The service's CPU for that": f"{cpu / records * 1e6:.1f} µs a record",
    }


async def look_up(trail, samples):
    seconds = []
    for entry in random.Random(0).choices(samples, k=LOOK_UPS):
        began = time.perf_counter()
        record = await trail.get(entry.id, "pacs")
        seconds.append(time.perf_counter() - began)
        assert record["reference"] == entry.reference
    return {"Look up by id, median": f"{statistics.median(seconds) * 1e3:.2f} ms"}


async def search(trail, samples):
    """A page of 50, through the service's threads and with every record decoded."""
    figures = {}
    for name, wanted in {
        "patient": lambda entry: {"patient": entry.patient, "caller": "pacs"},
        "reference": lambda entry: {"reference": entry.reference},
        "time": lambda entry: {"until_us": entry.time_us + 1},
        "a rare task": lambda entry: {"task": "rare"},
    }.items():
        seconds = []
        for entry in random.Random(0).choices(samples, k=SEARCHES):
            began = time.perf_counter()
            assert await trail.search(Filter(kind="prediction", **wanted(entry)))
            seconds.append(time.perf_counter() - began)
        figures[f"Search by {name}, median and slowest"] = (
            f"{statistics.median(seconds) * 1e3:.1f} and {max(seconds) * 1e3:.1f} ms"
        )
    return figures


def stream(store):
    began = time.perf_counter()
    columns = ("patient", "side", "lesion", "date", "groups", "input", "result")
    assert sum(map(len, pages(store, Filter(kind="prediction"), columns=columns)))
    return {"Read every prediction, as a report does": f"{time.perf_counter() - began:.1f} s"}


def command(settings, *arguments, lines):
    """The time of one `clinfer audit` command, whose output is counted."""
    began, count = time.perf_counter(), 0
    with subprocess.Popen(
        [CLINFER, "audit", *map(str, arguments)], stdout=subprocess.PIPE, env=environment(settings)
    ) as process:
        while chunk := process.stdout.read1(1 << 20):
            count += chunk.count(b"\n")
    assert (process.returncode, count) == (0, lines), (arguments, process.returncode, count)
    return f"{time.perf_counter() - began:.1f} s"


async def measure(url, records):
    with tempfile.TemporaryDirectory() as folder:
        with open_store(Path(folder), url) as store:
            trail = Trail(store, enabled=True)
            await trail.start()
            samples, figures = await fill(trail, records)
            figures |= await look_up(trail, samples)
            figures |= await search(trail, samples)
            await trail.close()
            figures |= stream(store)
        settings = {"CLINFER_STATE": folder, "CLINFER_AUDIT": url or ""}
        middle = samples[len(samples) // 2]
        half = moment(middle.time_us).isoformat()
        for name, arguments, lines in (
            ("`export`", ["export"], records),
            ("`export --reference`", ["export", "--reference", middle.reference], 1),
            ("`verify`", ["verify"], 1),
            ("`replay ID`", ["replay", middle.id], 1),
            ("`replay`, every record", ["replay"], records),
            ("`backup`", ["backup", Path(folder, "backup.db")], 1),
            ("`erase --patient`", ["erase", "--patient", middle.patient, "--yes"], 1),
            ("`scrub`", ["scrub"], 0),
            ("`purge`, half of them", ["purge", "--before", half], 1),
        ):
            figures[name] = command(settings, *arguments, lines=lines)
        size = Path(folder, "backup.db").stat().st_size
        return figures | {"The backup's size": f"{size / records:,.0f} bytes a record"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    records = parser.parse_args().records
    on_sqlite = uvloop.run(measure(None, records))
    with running_postgres() as postgres:
        on_postgres = uvloop.run(measure(postgres.new_database(), records))
    print(f"| {records:,} records of 30 fields | SQLite | PostgreSQL |\n| --- | --- | --- |")
    for name, figure in on_sqlite.items():
        print(f"| {name} | {figure} | {on_postgres[name]} |")


if __name__ == "__main__":
    main()
