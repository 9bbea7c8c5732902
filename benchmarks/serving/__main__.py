"""clinfer beside its peers, in interleaved rounds: python -m benchmarks.serving [PART]...

Needs Linux, two cores, uv and wrk. `models` also needs the public data.
"""

import argparse
import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.serving import contenders
from benchmarks.serving.contenders import Contender, Route, clinfer_route, clinfer_server
from benchmarks.serving.load import (
    CLIENT_CORE,
    SERVER_CORE,
    check_answers,
    cohort,
    memory_mb,
    run_wrk,
    started,
)
from benchmarks.tables import print_table
from models.store.catalog import load_catalog
from tests.support.postgres import running_postgres

BATCH = 1000
STARTS = 3


@dataclass
class Work:
    name: str
    server: Contender
    route: Route
    task: str = "breast-nuclei"
    connections: int = 32
    size: int = 1


def compete(works, options):
    """Median (cases a second, p99) by name. Each round runs every piece of work once."""
    rounds = {work.name: [] for work in works}
    for work in works:
        check_answers(work.server, work.route, cohort(work.task), work.size)
    for seconds in [1] + [options.seconds] * options.rounds:
        for work in works:
            load = (cohort(work.task), seconds, work.connections, work.size)
            rounds[work.name].append(run_wrk(work.server, work.route, *load))
    return {name: np.median(results[1:], axis=0) for name, results in rounds.items()}


def peers(scratch, options):
    default = clinfer_server("clinfer, defaults", scratch / "default")
    unaudited = clinfer_server("clinfer, audit off", scratch / "off", "--audit", "off")
    onnx = contenders.onnx(scratch)
    others = [
        make(scratch) for make in (contenders.kserve, contenders.mlserver, contenders.bentoml)
    ]
    servers = [default, unaudited, onnx, *others]
    starts = {server.name: [] for server in servers}
    for server in servers * STARTS:
        with started(server) as (_, seconds):
            starts[server.name].append(seconds)
    with ExitStack() as stack:
        pids = {s.name: stack.enter_context(started(s))[0].pid for s in servers}
        single = compete([Work(s.name, s, s.single) for s in servers], options)
        memory = {name: memory_mb(pid) for name, pid in pids.items()}
        alone = compete([Work(s.name, s, s.single, connections=1) for s in servers[:3]], options)
        batch = compete(
            [Work(s.name, s, s.batch, connections=2, size=BATCH) for s in servers[:3]], options
        )
    best = max(single[server.name][0] for server in others)
    print_table(
        ["Server", "Requests/s", "× ONNX", "× best model server", "p99, ms", "MB", "Start, s"],
        [
            [
                name,
                f"{rate:,.0f}",
                f"{rate / single[onnx.name][0]:.2f}",
                f"{rate / best:.1f}",
                f"{p99:.1f}",
                f"{memory[name]:.0f}",
                f"{np.median(starts[name]):.2f}",
            ]
            for name, (rate, p99) in single.items()
        ],
    )
    print_table(
        ["Server", "Rows/s in batches of 1,000", "× ONNX", "Round trip with one connection, ms"],
        [
            [
                name,
                f"{rate:,.0f}",
                f"{rate / batch[onnx.name][0]:.2f}",
                f"{1e3 / alone[name][0]:.2f}",
            ]
            for name, (rate, _) in batch.items()
        ],
    )


def models(scratch, options):
    server = clinfer_server("clinfer", scratch / "models")
    pairs = [(model.task.name, model.name) for model in load_catalog().all_models()]
    works = [Work(pair, server, clinfer_route(*pair), pair[0]) for pair in pairs]
    works += [
        Work((*pair, "explain"), server, clinfer_route(*pair, explain=True), pair[0], connections=1)
        for pair in pairs
    ]
    with started(server):
        found = compete(works, argparse.Namespace(seconds=1, rounds=3))
    print_table(
        ["Task", "Model", "Requests/s", "× additive", "Round trip with `explain`, ms"],
        [
            [
                task,
                name,
                f"{found[task, name][0]:,.0f}",
                f"{found[task, name][0] / found[task, 'additive'][0]:.2f}",
                f"{1e3 / found[task, name, 'explain'][0]:.2f}",
            ]
            for task, name in pairs
        ],
    )


def scale(scratch, options):
    """wrk and PostgreSQL share the second core, and so does the second worker."""
    with ExitStack() as stack:
        postgres = stack.enter_context(running_postgres(Path("/var/tmp")))
        one, both = (SERVER_CORE,), (SERVER_CORE, CLIENT_CORE)
        setups = {
            "SQLite, one worker": (one, []),
            "SQLite, two workers": (both, ["--workers", "2"]),
            "PostgreSQL, one worker": (one, ["--audit", postgres.new_database()]),
            "PostgreSQL, two workers": (
                both,
                ["--workers", "2", "--audit", postgres.new_database()],
            ),
        }
        works = []
        for index, (name, (cores, flags)) in enumerate(setups.items()):
            server = clinfer_server(name, scratch / f"scale-{index}", *flags)
            stack.enter_context(started(server, cores))
            works.append(Work(name, server, server.single))
        found = compete(works, options)
    rows = [[name, f"{rate:,.0f}", f"{p99:.1f}"] for name, (rate, p99) in found.items()]
    print_table(["Set-up", "Requests/s", "p99, ms"], rows)


if __name__ == "__main__":
    parts = {"peers": peers, "models": models, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default, all")
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {CLIENT_CORE})
    # Not under /tmp, which may be in memory: the audit trail must sync to a disk.
    contenders.ENVIRONMENTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=contenders.ENVIRONMENTS) as folder:
        for part in arguments.parts or parts:
            parts[part](Path(folder), arguments)
