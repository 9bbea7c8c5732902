"""What the serving benchmark measures. Each part prints a table, under its docstring."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import polars as pl

from app.limits import MAX_BATCH_CASES
from benchmarks.files import write_rows
from benchmarks.serving.contenders import TASK, clinfer_route, clinfer_server
from benchmarks.serving.load import (
    CLIENT_CORE,
    SERVER_CORE,
    Cohort,
    client_of,
    cohort,
    memory_mb,
    on_cores,
    run_wrk,
    started,
)
from benchmarks.serving.rounds import Work, ratio
from benchmarks.tables import print_table
from benchmarks.training import write_generated
from models.store.catalog import load_catalog
from tests.support.postgres import running_postgres
from tests.support.server import CLINFER, environment
from training.data.public import load_public

BOTH_CORES = (SERVER_CORE, CLIENT_CORE)
BATCH_CASES = 1000
UPLOAD_ROWS = 100_000
TRAINING_ROWS = 20_000
PAUSE_SECONDS = 0.005


def single(arena):
    """Single cases, from 32 connections."""
    servers = [arena.defaults, arena.unaudited, arena.onnx, *arena.model_servers]
    works = arena.compete([Work(server, server.single) for server in servers])
    rivals = works[2:]
    print_table(
        ["Server", "Requests/s", "p99, ms", "MB"],
        [
            [
                work.server.name,
                f"{work.rate:,.0f}",
                f"{work.p99:.1f}",
                f"{memory_mb(arena.pids[work.server.name]):.0f}",
            ]
            for work in works
        ],
    )
    print_table(
        ["Times the rate of", *(ours.server.name for ours in works[:2])],
        [[it.server.name, *(ratio(ours.rates, it.rates) for ours in works[:2])] for it in rivals],
    )


def alone(arena):
    """One caller, who waits for each answer."""
    servers = [arena.defaults, arena.unaudited, arena.onnx]
    works = arena.compete([Work(server, server.single, connections=1) for server in servers])
    print_table(
        ["Server", "Round trip, ms", "× ONNX's time"],
        [[it.server.name, f"{1e3 / it.rate:.3f}", ratio(works[2].rates, it.rates)] for it in works],
    )


def batch(arena):
    """Batches of 1,000 cases, from two connections."""
    servers = [arena.defaults, arena.unaudited, arena.onnx]
    works = arena.compete([Work(it, it.batch, connections=2, size=BATCH_CASES) for it in servers])
    print_table(
        ["Server", "Cases/s", "× ONNX"],
        [[it.server.name, f"{it.rate:,.0f}", ratio(it.rates, works[2].rates)] for it in works],
    )


def beside(arena):
    """Single cases, while another caller sends one batch of 10,000 after another."""
    rows, patients = [], cohort(count=MAX_BATCH_CASES)
    for server in (arena.defaults, arena.unaudited):
        arena.start(server)
        load = (patients, max(arena.seconds * arena.rounds, 10), 1, MAX_BATCH_CASES)
        with ThreadPoolExecutor(1) as pool:
            batches = pool.submit(run_wrk, server, server.batch, *load)
            taken = _milliseconds_each(server, patients, batches.done)
        spread = (f"{ms:.1f}" for ms in np.percentile(taken, [50, 99, 100]))
        rows.append(
            [server.name, f"{MAX_BATCH_CASES / batches.result()[0]:.2f}", len(taken), *spread]
        )
    print_table(["Server", "Seconds a batch", "Single cases", "p50, ms", "p99", "Worst"], rows)


def _milliseconds_each(server, patients, is_over):
    taken = []
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        while not is_over():
            sent = server.single.request([patients.cases[len(taken) % len(patients.cases)]])
            body = json.dumps(sent | {"patient": str(len(taken))}).encode()
            began = time.perf_counter()
            connection.request("POST", server.single.path, body, server.headers)
            answer = connection.getresponse().read()
            taken.append((time.perf_counter() - began) * 1000)
            if server.single.marker.encode() not in answer:
                raise SystemExit(f"{server.name} gave no answer: {answer[:500]!r}")
            time.sleep(PAUSE_SECONDS)
    return taken


def upload(arena):
    """A file of 100,000 rows, uploaded with the audit on and given to `score`, on both cores."""
    source = write_rows(load_public(TASK), UPLOAD_ROWS, arena.scratch / "rows.csv")
    pl.read_csv(source, infer_schema=False).rename({"id": "patient"}).write_csv(source)
    score = [CLINFER, "score", TASK, source, "--out", arena.scratch / "scored.csv", "--overwrite"]
    server = clinfer_server("clinfer, for uploads", arena.scratch / "uploads")
    uploading, scoring = [], []
    with started(server, BOTH_CORES), client_of(server) as client:
        for _ in range(min(arena.rounds, 3)):
            began = time.perf_counter()
            scored = client.post(f"/predict/file?task={TASK}", content=source.read_bytes())
            uploaded = time.perf_counter()
            _run_on_both_cores(score)
            uploading.append(uploaded - began)
            scoring.append(time.perf_counter() - uploaded)
            if scored.raise_for_status().content.count(b"\n") <= UPLOAD_ROWS:
                raise SystemExit("The upload lost rows.")
    print_table(
        ["Upload, s", "`score`, s", "× `score`'s time"],
        [[f"{np.median(uploading):.1f}", f"{np.median(scoring):.1f}", ratio(uploading, scoring)]],
    )


def _run_on_both_cores(command):
    done = subprocess.run(on_cores(BOTH_CORES, command), env=environment(), capture_output=True)
    if done.returncode:
        raise SystemExit(done.stderr.decode())


def boosted(arena):
    """`boosted` beside `additive`, both trained on 20,000 made-up rows, with the defaults."""
    names = ("additive", "boosted")
    table, trained = arena.scratch / "made-up.csv", arena.scratch / "trained"
    write_generated(table, TRAINING_ROWS)
    train = [CLINFER, "train", TASK, "--data", table, "--out", trained]
    _run_on_both_cores([*train, *(f"--model={name}" for name in names)])
    server = clinfer_server("clinfer, trained", arena.scratch / "boosted", "--models", trained)
    rows = pl.read_csv(table, n_rows=4000)
    cases = [
        {name: value for name, value in row.items() if value is not None}
        for row in rows.drop("label", "patient").iter_rows(named=True)
    ]
    patients = Cohort(cases, (rows["label"] == "malignant").to_numpy(), least_auc=0.7)
    works = arena.compete([Work(server, clinfer_route(TASK, name), patients) for name in names])
    print_table(
        ["Model", "Requests/s", "× additive"],
        [
            [name, f"{work.rate:,.0f}", ratio(work.rates, works[0].rates)]
            for name, work in zip(names, works, strict=True)
        ],
    )


def start(arena):
    """From launch to the first answer."""
    servers = [arena.defaults, arena.unaudited, arena.onnx, *arena.model_servers]
    if arena.pids:
        raise SystemExit("Name `start` first, while no server is running.")
    seconds = {server.name: [] for server in servers}
    for server in servers * arena.rounds:
        with started(server) as (_, taken):
            seconds[server.name].append(taken)
    print_table(["Server", "Seconds"], [[k, f"{np.median(v):.2f}"] for k, v in seconds.items()])


def models(arena):
    """Each shipped model with the defaults, in three rounds of a second."""
    server, works = arena.defaults, {}
    for model in load_catalog().all_models():
        task, name = model.task.name, model.name
        works[task, name] = (
            Work(server, clinfer_route(task, name), cohort(task)),
            Work(server, clinfer_route(task, name, explain=True), cohort(task), connections=1),
        )
    replace(arena, seconds=1, rounds=3).compete([work for pair in works.values() for work in pair])
    print_table(
        ["Task", "Model", "Requests/s", "× additive", "Round trip with `explain`, ms"],
        [
            [
                task,
                name,
                f"{plain.rate:,.0f}",
                f"{plain.rate / works[task, 'additive'][0].rate:.2f}",
                f"{1e3 / explained.rate:.2f}",
            ]
            for (task, name), (plain, explained) in works.items()
        ],
    )


def scale(arena):
    """Workers and PostgreSQL. The second worker, PostgreSQL and wrk share the second core."""
    postgres = arena.stack.enter_context(running_postgres(Path("/var/tmp")))
    one, two = ((SERVER_CORE,), "--workers", "1"), (BOTH_CORES, "--workers", "2")
    setups = {
        "SQLite, one worker": one,
        "SQLite, two workers": two,
        "PostgreSQL, one worker": (*one, "--audit", postgres.new_database()),
        "PostgreSQL, two workers": (*two, "--audit", postgres.new_database()),
    }
    works = []
    for index, (name, (cores, *flags)) in enumerate(setups.items()):
        server = clinfer_server(name, arena.scratch / f"scale-{index}", *flags)
        arena.start(server, cores)
        works.append(Work(server, server.single))
    print_table(
        ["Set-up", "Requests/s", "p99, ms"],
        [[it.server.name, f"{it.rate:,.0f}", f"{it.p99:.1f}"] for it in arena.compete(works)],
    )
