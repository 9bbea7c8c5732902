"""Time the audit trail on both databases: python -m benchmarks.audit [--records N]

Commands whose time simply grows with the trail are timed on its first tenth. Then it is filled, and
a real server is searched, and sent predictions while a patient is erased.
"""

import argparse
import itertools
import random
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import orjson
import uvloop

from app.audit.chain import digested
from app.audit.entry import Entry, new_ids, now_us
from app.audit.index import SPAN, catch_up, read_progress
from app.audit.records import moment
from app.audit.store import add_to_chain, open_store
from app.audit.trail import Trail
from benchmarks.tables import print_table
from models.answers.documents import answer_cases
from models.store.catalog import load_catalog
from tests.support.audit import fill_as_schema_1
from tests.support.data import as_cases, public
from tests.support.postgres import running_postgres
from tests.support.server import CLINFER, environment, serving

GROUP = 25
BULK = 2000
CALLS = 30
RARE_EVERY = 4000  # One record in so many is from a quiet caller, for a rare task.


@cache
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


class Predictions:
    """Made-up entries, about three to a patient. It keeps one of each group, to look for."""

    def __init__(self, records):
        model, self._pairs = sample_predictions()
        self._fixed = ("prediction", "pacs", "/predict", model.task.name, model.name, model.version)
        self._patients, self._chance = records // 3, random.Random(0)
        self.files = {model.version: model.content}
        self.count, self.samples = 0, []

    def group(self, size):
        first, time_us, pairs = self.count, now_us(), self._pairs
        patients = self._chance.choices(range(self._patients), k=size)
        entries = [
            Entry(
                *(id_, time_us, *self._fixed, f"ACC-{number}", *pairs[number % len(pairs)]),
                *(f"MRN{patient:08}", "left", None, "2026-03-31"),
            )
            for number, id_, patient in zip(itertools.count(first), new_ids(size), patients)
        ]
        if first % RARE_EVERY < size:
            entries[-1] = entries[-1]._replace(caller="quiet", task="rare")
        self.count += size
        self.samples.append(entries[0])
        return entries

    def groups(self, size, until):
        while self.count < until:
            yield self.group(min(size, until - self.count))


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def in_ms(seconds):
    return f"{statistics.median(seconds) * 1e3:.1f} and {max(seconds) * 1e3:.1f} ms"


async def write_as_the_service_does(store, made, records):
    trail, wall, cpu = Trail(store, enabled=True), 0, 0
    await trail.start()
    for entries in made.groups(GROUP, records):
        began = time.perf_counter(), time.process_time()
        await trail.record(entries, made.files)
        wall, cpu = wall + time.perf_counter() - began[0], cpu + time.process_time() - began[1]
    await trail.close()
    return {
        f"Write in groups of {GROUP}, one at a time": f"{records / wall:,.0f} records/s",
        "The service's processor time for that": f"{cpu / records * 1e6:.1f} µs a record",
    }


def chain_limits(store, made):
    """Writers take turns, so no number of replicas can store more than the lock's time allows."""
    figures = {}
    seconds = {size: [] for size in (1, 32, 256)}
    for size in [*seconds] * 40:
        ready = digested(made.group(size))
        with store.database.transaction() as connection:
            locked = time.perf_counter()
            add_to_chain(connection, ready)
        seconds[size].append(time.perf_counter() - locked)
    indexed, _ = read_progress(store.database)
    indexing = timed(catch_up, store) / (read_progress(store.database)[0] - indexed) / SPAN
    for size, held in seconds.items():
        rate = 1 / (statistics.mean(held) / size + indexing)
        figures[f"The most that one chain takes, in groups of {size}"] = f"{rate:,.0f} records/s"
    return figures


def command(settings, *arguments, lines):
    """The time of one `clinfer audit` command, whose output is counted."""
    began, count = time.perf_counter(), 0
    with (
        tempfile.TemporaryFile() as messages,
        subprocess.Popen(
            [CLINFER, "audit", *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=messages,
            env=environment(settings),
        ) as process,
    ):
        while chunk := process.stdout.read1(1 << 20):
            count += chunk.count(b"\n")
        status = process.wait()
        messages.seek(0)
        assert (status, count) == (0, lines), (arguments, status, count, messages.read())
    return f"{time.perf_counter() - began:.1f} s"


def whole_trail_commands(settings, folder, records, empty_url):
    backup, elsewhere = folder / "backup.db", ["--state", folder / "restored"]
    elsewhere += ["--audit", empty_url] if empty_url else []
    figures = {
        f"`{name}` of {records:,} records": command(settings, name, *options, lines=lines)
        for name, options, lines in (
            ("export", [], records),
            ("verify", [], 1),
            ("replay", [], records),
            ("backup", [backup], 1),
            ("restore", [backup, *elsewhere], 1),
        )
    }
    return figures | {"The backup's size": f"{backup.stat().st_size / records:,.0f} bytes a record"}


def searches(client, samples):
    """Each also stores a record of every prediction that it shows, up to 50."""

    def look_up(entry):
        assert client.get(f"/predictions/{entry.id}").json()["reference"] == entry.reference

    def search(**terms):
        assert client.post("/predictions/search", json=terms).json()["results"]

    chosen = random.Random(0).choices(samples, k=CALLS)
    search(task="rare")  # The first call of a route is slower.
    return {
        f"{name}, median and slowest": in_ms([timed(call, entry) for entry in chosen])
        for name, call in {
            "Look up by id": look_up,
            "Search by patient": lambda entry: search(patient=entry.patient),
            "Search by reference": lambda entry: search(reference=entry.reference),
            "Search by time": lambda entry: search(until=moment(entry.time_us + 1).isoformat()),
            "Search by a rare task": lambda entry: search(task="rare"),
        }.items()
    }


def beside_predictions(client, name, settings, *arguments):
    """A command's time, and that of the predictions that are sent meanwhile. None may fail."""
    model, pairs = sample_predictions()
    body, seconds = {"task": model.task.name, "features": orjson.loads(pairs[0][0])}, []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(command, settings, *arguments, lines=1)
        while not running.done():
            seconds.append(timed(lambda: client.post("/predict", json=body).raise_for_status()))
            time.sleep(0.05)
    return {
        name: running.result(),
        f"Predictions beside {name}, median and slowest": in_ms(seconds),
    }


def measure(folder, records, new_database):
    url, made, tenth = new_database(), Predictions(records), records // 10
    settings = {"CLINFER_STATE": str(folder / "state"), "CLINFER_AUDIT": url or ""}
    with open_store(folder / "state", url) as store:
        figures = uvloop.run(write_as_the_service_does(store, made, tenth))
        figures |= whole_trail_commands(settings, folder, tenth, new_database())
        catch_up(store)
        after_tenth = moment(now_us()).isoformat()
        figures |= chain_limits(store, made)
        made.samples.clear()
        for entries in made.groups(BULK, records):
            store.append(entries)
            catch_up(store)
    entry = made.samples[len(made.samples) // 2]
    figures["`replay ID`"] = command(settings, "replay", entry.id, lines=1)
    figures["`export --reference`"] = command(
        settings, "export", "--reference", entry.reference, lines=1
    )
    with serving(folder, env=settings) as server:
        figures |= searches(server.client, made.samples)
        for name, arguments in {
            "`erase --patient`": ["erase", "--patient", entry.patient, "--yes"],
            f"`purge` of {tenth:,} records": ["purge", "--before", after_tenth],
        }.items():
            figures |= beside_predictions(server.client, name, settings, *arguments)
    return figures


def upgrade(folder, records, new_database):
    """From a trail as release 0.1.0 wrote it."""
    with open_store(folder, new_database(), upgrade=False) as store:
        fill_as_schema_1(
            store, itertools.chain.from_iterable(Predictions(records).groups(BULK, records))
        )
        return {
            "Convert a trail of release 0.1.0": f"{timed(store.upgrade):.2f} s",
            "Index it, which a server does in the background": f"{timed(catch_up, store):.1f} s",
        }


def figures_of(records, new_database):
    figures = {}
    for step in (measure, upgrade):
        with tempfile.TemporaryDirectory() as folder:
            figures |= step(Path(folder), records, new_database)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    records = parser.parse_args().records
    on_sqlite = figures_of(records, lambda: None)
    with running_postgres() as postgres:
        on_postgres = figures_of(records, postgres.new_database)
    rows = [[name, figure, on_postgres[name]] for name, figure in on_sqlite.items()]
    print_table([f"{records:,} records of 30 fields", "SQLite", "PostgreSQL"], rows)


if __name__ == "__main__":
    main()
