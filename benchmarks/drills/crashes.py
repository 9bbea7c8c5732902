"""kill -9, under load."""

import random
import time
from contextlib import ExitStack

from benchmarks.drills.load import CALLERS, NO_RESPONSE, Finding, Load, counted, new_key
from tests.support.postgres import running_postgres
from tests.support.proxy import proxying
from tests.support.server import eventually, serving

KILLS = 20
SECONDS_TO_NOTICE = 3


def kills(folder):
    yield _kills(folder, "SQLite", None)
    with running_postgres() as postgres:
        yield _kills(folder, "PostgreSQL", postgres.new_database())


def _kills(folder, database, url):
    load, chance = Load(0, new_key(folder, url)), random.Random(0)
    for _ in range(KILLS):
        with serving(folder, env={"CLINFER_AUDIT": url or ""}) as server:
            load.port = server.port
            with load.running():
                load.wait_for(200, chance.randrange(100, 2000))
                server.process.kill()
                load.wait_for(NO_RESPONSE, CALLERS)
    kept, words = load.check_trail(folder / "state", url)
    passed = kept and set(load.statuses) == {200, NO_RESPONSE}
    return Finding(f"{KILLS} × `kill -9` under load, {database}", passed, words)


def replicas(folder):
    with running_postgres() as postgres:
        url = postgres.new_database()
        key, audit = new_key(folder, url), ("--audit", url)
        with (
            serving(folder, *audit) as first,
            serving(folder, *audit) as second,
            proxying(folder, first.port, second.port) as proxy,
            ExitStack() as later,
        ):
            load = Load(proxy.port, key, proxy.trust)
            with load.running():
                _wait_until_it_answers(first, key)
                at_kill = _failures(load, first.process.kill)
                restarted = later.enter_context(serving(folder, *audit, "--port", first.port))
                _wait_until_it_answers(restarted, key)
                at_stop = _failures(load, second.process.terminate)
        kept, words = load.check_trail(folder, url, resent=CALLERS)
    yield Finding(
        "`kill -9` one of two replicas behind Caddy, restart it, then stop the other",
        kept and not load.failed,
        f"{words}. {at_kill} calls failed at the kill, {at_stop} at the stop and "
        f"{load.failed - at_kill - at_stop} at other times ({counted(load.statuses)})",
    )


def _failures(load, end_replica):
    """How many calls fail until the proxy must have noticed. It must then go on answering."""
    before = load.failed
    end_replica()
    time.sleep(SECONDS_TO_NOTICE)
    noticed = load.failed
    load.wait_for(200, 3000)
    return noticed - before


def _wait_until_it_answers(replica, key):
    scrape = replica.client.get
    eventually(lambda: 'route="/predict"' in scrape("/metrics", headers={"x-api-key": key}).text)
