"""Server CPU time for one /predict: python -m benchmarks.serving.cpu

`--against PROGRAM` adds another install of `clinfer`. Needs Linux, wrk and the public data.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.serving.contenders import clinfer_server
from benchmarks.serving.load import cohort, run_wrk, started
from benchmarks.tables import print_table

SECONDS = 3


def cpu_seconds(pid):
    """Of every thread, the trail's writer included."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def microseconds_a_request(server, pid, connections):
    before = cpu_seconds(pid)
    rate, _ = run_wrk(server, server.single, cohort("breast-nuclei"), SECONDS, connections)
    return (cpu_seconds(pid) - before) / (rate * SECONDS) * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="PROGRAM", action="append", default=[])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--connections", type=int, default=32)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        servers = [clinfer_server("this one", Path(folder, "this"))]
        for at, program in enumerate(options.against):
            servers.append(clinfer_server(program, Path(folder, str(at)), program=program))
        pids = [stack.enter_context(started(server))[0].pid for server in servers]
        # All at once, on one core, so that whatever else the machine does weighs on each alike.
        pool = stack.enter_context(ThreadPoolExecutor(len(servers)))
        measure = partial(microseconds_a_request, connections=options.connections)
        rounds = [list(pool.map(measure, servers, pids)) for _ in range(1 + options.rounds)]
    times = np.array(rounds[1:])  # The first round warms up.
    quartiles = np.percentile(times / times[:, :1], [50, 25, 75], axis=0).T
    rows = [
        [server.name, f"{median:.0f}", "{:.2f} ({:.2f} to {:.2f})".format(*ratios)]
        for server, median, ratios in zip(servers, np.median(times, axis=0), quartiles, strict=True)
    ]
    print_table(["Server", "CPU µs a request", "Ratio to the first (quartiles)"], rows)


if __name__ == "__main__":
    main()
