"""Made-up records, and a process that writes them: python -m tests.support.audit STATE URL COUNT"""

import asyncio
import hashlib
import itertools
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import orjson

from app.audit.db.schema import tables
from app.audit.entry import Entry, new_ids, now_us
from app.audit.records import EVERYTHING, as_line, pages
from app.audit.store import open_store
from app.audit.trail import Trail

MODEL = b'{"made up": true}'
VERSION = hashlib.sha256(MODEL).hexdigest()[:12]
MODELS = {VERSION: MODEL}


def predictions(count, **changes):
    fields = ("prediction", "pacs", "/predict", "glaucoma", "additive", VERSION, None)
    return [
        Entry(id_, now_us(), *fields, b'{"age":61}', b'{"class":"healthy"}')._replace(**changes)
        for id_ in new_ids(count)
    ]


def exported(store, wanted=EVERYTHING):
    return [orjson.loads(as_line(row)) for rows in pages(store, wanted) for row in rows]


def ids(records):
    return [record["id"] if isinstance(record, dict) else record.id for record in records]


def fill_as_schema_1(store, entries):
    """Give an empty database the tables and unsalted records that release 0.1.0 wrote."""
    store.upgrade(1)
    numbered, last, sequence = enumerate(entries, 1), bytes(32), 0
    while some := list(itertools.islice(numbered, 2000)):
        rows = []
        for sequence, entry in some:
            content = orjson.dumps([*entry[:9], len(entry.input)]) + entry.input + entry.result
            last = hashlib.sha256(last + hashlib.sha256(content).digest()).digest()
            rows.append((*entry[:11], last, sequence))
        with store.database.transaction() as connection:
            connection.insert(tables(1)["audit_records"], rows)
    with store.database.transaction() as connection:
        connection.insert(tables(1)["audit_models"], [(VERSION, MODEL)])
        connection.insert(tables(1)["audit_keys"], [("pacs", bytes(32), 0, None)])
        connection.run("UPDATE audit_head SET sequence = ?, hash = ?", sequence, last)


def key_name(keyring, secret):
    key = keyring.active(secret)
    return key and key.name


@asynccontextmanager
async def started(store, enabled=True):
    trail = Trail(store, enabled)
    await trail.start()
    try:
        yield trail
    finally:
        await trail.close()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def _write(state, url, count):
    """Print each id once it is durable, and each token that this process was first to claim."""

    async def caller(trail):
        for number in range(count) if count else itertools.count():
            entries = predictions(3)
            await trail.record(entries, MODELS)
            os.write(1, "".join(f"{id_}\n" for id_ in ids(entries)).encode())
            if count and await trail.claim_token("issuer", str(number), 2**40):
                os.write(1, f"token-{number}\n".encode())

    with open_store(state, url) as store:
        async with started(store) as trail:
            await asyncio.gather(*(caller(trail) for _ in range(4)))


if __name__ == "__main__":
    sys.stdin.read()  # Closing it starts all the processes at once.
    asyncio.run(_write(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
