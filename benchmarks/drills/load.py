"""Callers that keep predicting and sending outcomes, and remember all that was acknowledged."""

import asyncio
import itertools
import threading
from collections import Counter
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import httptools
import orjson

from app.audit.records import Filter, as_line, pages
from app.audit.store import open_store
from app.audit.upkeep.verification import verify
from app.auth.keys import add_key
from app.auth.principal import Right
from models.store.catalog import load_catalog
from tests.support.data import as_cases, generated
from tests.support.server import eventually

TASK = "breast-nuclei"
CALLERS = 32
NO_RESPONSE = 0
OUTCOME_EVERY = 10


class Finding(NamedTuple):
    drill: str
    passed: bool
    measured: str


def counted(statuses):
    return ", ".join(f"{n:,} × {status or 'closed'}" for status, n in sorted(statuses.items()))


@cache
def made_up_cases(gaps=0.1):
    task = load_catalog().task(TASK)
    return as_cases(task, generated(task, 1000, gaps=gaps).values)


def post(path, body, key):
    head = f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\nx-api-key: {key}\r\n"
    return f"{head}content-length: {len(body)}\r\n\r\n".encode() + body


class _Response:
    def __init__(self):
        self.chunks, self.complete, self.is_last = [], False, False
        self.on_body = self.chunks.append

    def on_header(self, name, value):
        self.is_last |= (name.lower(), value) == (b"connection", b"close")

    def on_message_complete(self):
        self.complete = True


async def read_response(reader):
    """Its status and body, and whether it ends the connection. httpx would cost far more CPU."""
    response = _Response()
    parser = httptools.HttpResponseParser(response)
    while not response.complete:
        if not (data := await reader.read(2**20)):
            raise ConnectionResetError
        parser.feed_data(data)
    return parser.get_status_code(), b"".join(response.chunks), response.is_last


class Load:
    def __init__(self, port, key, tls=None, route=None, pause=0):
        """`route` gives each new connection's address, in place of `port`. `pause` is per call."""
        self.port, self._key, self._tls = port, key, tls
        self._route = route or (lambda: ("127.0.0.1", self.port))
        self._pause = pause
        self.statuses = Counter()
        self.answers = {}
        """The probabilities that were given, by prediction id."""
        self.outcomes = {}
        """The prediction that each acknowledged outcome is about, by its id."""
        self._numbers = itertools.count()
        self._until = 0

    @property
    def failed(self):
        return sum(count for status, count in dict(self.statuses).items() if status != 200)

    def send(self, count):
        self._until = next(self._numbers) + count
        asyncio.run(self._call_together())

    @contextmanager
    def running(self, at_most=2_000_000):
        thread = threading.Thread(target=self.send, args=(at_most,))
        thread.start()
        try:
            yield
        finally:
            self._until = 0
            thread.join()

    def wait_for(self, status, count):
        """Until `count` more calls have ended with this status."""
        wanted = self.statuses[status] + count
        eventually(lambda: self.statuses[status] >= wanted)

    async def _call_together(self):
        await asyncio.gather(*(self._keep_calling() for _ in range(CALLERS)))

    async def _keep_calling(self):
        cases, writer = made_up_cases(), None
        answer = None
        while (number := next(self._numbers)) <= self._until:
            case = {"task": TASK, "reference": str(number), "features": cases[number % len(cases)]}
            path, sent = "/predict", case
            if answer and number % OUTCOME_EVERY == 0:
                outcome = {"prediction": answer["id"], "label": answer["class"]}
                path, sent = "/outcomes", {"task": TASK, "outcomes": [outcome]}
            try:
                async with asyncio.timeout(30):
                    if not writer:
                        reader, writer = await asyncio.open_connection(
                            *self._route(), ssl=self._tls
                        )
                    writer.write(post(path, orjson.dumps(sent), self._key))
                    status, body, is_last = await read_response(reader)
            except OSError:
                status, is_last = NO_RESPONSE, True
            if is_last:
                writer = writer and writer.close()
            self.statuses[status] += 1
            if status == 200 and path == "/outcomes":
                [receipt] = orjson.loads(body)["results"]
                self.outcomes[receipt.get("id")] = receipt.get("prediction")
            elif status == 200:
                answer = orjson.loads(body)
                self.answers[answer["id"]] = answer["probabilities"]
            else:
                await asyncio.sleep(0.05)
            if self._pause:
                await asyncio.sleep(self._pause)
        if writer:
            writer.close()

    def check_trail(self, state, url=None, resent=0):
        """Whether the trail is intact and has each answer and outcome, once; and that in words.

        `resent` is the most calls that a proxy may have sent twice.
        """
        unseen, references = dict(self.answers), Counter()
        with open_store(state, url, create=False) as store:
            intact = not verify(store).problems
            for row in itertools.chain.from_iterable(pages(store, Filter(kind="prediction"))):
                record = orjson.loads(as_line(row))
                references[record["reference"] or record["id"]] += 1
                if unseen.get(record["id"]) == record["result"]["probabilities"]:
                    del unseen[record["id"]]
            rows = pages(store, Filter(kind="outcome"), columns=("id", "prediction"))
            outcomes = dict(itertools.chain.from_iterable(rows))
        unseen |= dict(self.outcomes.items() - outcomes.items())
        twice = references.total() - len(references) + len(outcomes) - len(set(outcomes.values()))
        words = (
            f"{len(self.answers):,} answered, {len(self.outcomes):,} outcomes acknowledged, "
            f"{len(unseen):,} lost, {twice:,} stored twice; "
            f"the trail {'verifies' if intact else 'does not verify'}"
        )
        return bool(self.answers) and intact and not unseen and twice <= resent, words


def new_key(folder, url=None):
    """For a server that `serving(folder)` will start."""
    with open_store(folder / "state", url) as store:
        return add_key(store, "drill", rights=[Right.OUTCOMES])
