"""Server CPU time for one case, on a machine that is not quiet: python -m benchmarks.serving.cpu

The servers are loaded all at once, on one core, so that whatever else the machine does weighs on
each alike. `--against PROGRAM` adds another install of `clinfer`, and `--against onnx` that peer.
Needs Linux, wrk and the public data.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.serving.contenders import ENVIRONMENTS, clinfer_server, onnx
from benchmarks.serving.load import cohort, run_wrk, started
from benchmarks.serving.rounds import ratio
from benchmarks.tables import print_table


def cpu_seconds(pid):
    """Of every thread, the trail's writer included."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def microseconds_a_case(server, pid, options):
    route, before = server.single if options.batch == 1 else server.batch, cpu_seconds(pid)
    rate, _ = run_wrk(server, route, cohort(), options.seconds, options.connections, options.batch)
    return (cpu_seconds(pid) - before) / (rate * options.seconds) * 1e6


def contender(program, folder, flags):
    if program == "onnx":
        return onnx(folder)
    return clinfer_server(program, folder, *flags, program=program)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="PROGRAM", action="append", default=[])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=int, default=3, help="of each round")
    parser.add_argument("--connections", type=int, default=32)
    parser.add_argument("--batch", type=int, default=1, help="cases in a request")
    parser.add_argument("--audit", help="as for `clinfer serve`")
    options = parser.parse_args()
    flags = ["--audit", options.audit] if options.audit else []
    ENVIRONMENTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ENVIRONMENTS) as folder, ExitStack() as stack:
        servers = [clinfer_server("this one", Path(folder, "this"), *flags)]
        for at, program in enumerate(options.against):
            servers.append(contender(program, Path(folder, str(at)), flags))
        pids = [stack.enter_context(started(server))[0].pid for server in servers]
        pool = stack.enter_context(ThreadPoolExecutor(len(servers)))
        measure = partial(microseconds_a_case, options=options)
        rounds = [list(pool.map(measure, servers, pids)) for _ in range(1 + options.rounds)]
    times = np.array(rounds[1:]).T  # The first round warms up.
    rows = [
        [server.name, f"{np.median(taken):.1f}", ratio(taken, times[0])]
        for server, taken in zip(servers, times, strict=True)
    ]
    print_table(["Server", "CPU µs a case", "× the first"], rows)


if __name__ == "__main__":
    main()
