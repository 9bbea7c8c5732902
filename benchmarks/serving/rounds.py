"""Keeps the servers of one run, and loads them in turn, so that the host's drift hits all alike."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.serving import contenders
from benchmarks.serving.contenders import MODEL_SERVERS, Contender, Route, clinfer_server
from benchmarks.serving.load import SERVER_CORE, Cohort, check_answers, cohort, run_wrk, started


@dataclass
class Work:
    server: Contender
    route: Route
    cohort: Cohort = field(default_factory=cohort)
    connections: int = 32
    size: int = 1
    """Cases in a request."""
    rates: list = field(default_factory=list)
    """Cases a second, by round."""
    p99s: list = field(default_factory=list)

    @property
    def rate(self):
        return np.median(self.rates)

    @property
    def p99(self):
        return np.median(self.p99s)


def ratio(tops, bottoms):
    """The median of each round's ratio, with the least and the greatest."""
    ratios = np.divide(tops, bottoms)
    return f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"


@dataclass
class Arena:
    scratch: Path
    stack: ExitStack
    """Stops the servers when the run ends."""
    peers: list
    seconds: int
    rounds: int
    pids: dict = field(default_factory=dict)

    @cached_property
    def defaults(self):
        return clinfer_server("clinfer, defaults", self.scratch / "defaults")

    @cached_property
    def unaudited(self):
        return clinfer_server("clinfer, audit off", self.scratch / "off", "--audit", "off")

    @cached_property
    def onnx(self):
        return contenders.onnx(self.scratch)

    @cached_property
    def model_servers(self):
        return [MODEL_SERVERS[name](self.scratch) for name in self.peers]

    def start(self, server, cores=(SERVER_CORE,)):
        if server.name not in self.pids:
            self.pids[server.name] = self.stack.enter_context(started(server, cores))[0].pid

    def compete(self, works):
        """Checks each one's answers and warms it up. Then each round runs every one once."""
        for work in works:
            self.start(work.server)
            check_answers(work.server, work.route, work.cohort, work.size)
            run_wrk(work.server, work.route, work.cohort, 1, work.connections, work.size)
        for _ in range(self.rounds):
            for work in works:
                load = (work.cohort, self.seconds, work.connections, work.size)
                rate, p99 = run_wrk(work.server, work.route, *load)
                work.rates.append(rate)
                work.p99s.append(p99)
        return works
