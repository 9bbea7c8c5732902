import asyncio

import pytest

from app.audit import refusals
from app.audit.errors import AuditUnavailableError
from app.audit.upkeep.verification import verify
from tests.support.audit import MODELS, exported, ids, predictions, started, until

pytestmark = pytest.mark.anyio


async def test_a_caller_reads_its_own_record_and_no_other(store):
    [entry] = predictions(1, reference="ACC-1", time_us=1_700_000_000_000_001)
    async with started(store) as trail:
        await trail.record([entry], MODELS)
        record = await trail.get(entry.id.upper(), "pacs")
        assert await trail.get(entry.id, "lab") is None
        assert await trail.get("\0\ud800' OR ''='", "pacs") is None
        assert trail.healthy
    assert len(record.pop("hash")) == 64
    assert record.pop("time") == "2023-11-14T22:13:20.000001Z"
    readable = {"input": {"age": 61}, "result": {"class": "healthy"}, "example": False}
    assert record | {"time_us": entry.time_us} == entry._asdict() | readable


async def test_callers_share_commits_and_odd_text_fails_none(store, monkeypatch):
    commits, commit = [], store.append
    monkeypatch.setattr(store, "append", lambda *group: commits.append(commit(*group)))
    groups = [predictions(1, reference=text) for text in ("a\0b", "\ud800", "?%s", "é😀") * 25]
    async with started(store) as trail:
        await asyncio.gather(*(trail.record(group, MODELS) for group in groups))
    assert len(commits) < 50
    assert [r["reference"] for r in exported(store)] == ["a\\x00b", "\\ud800", "?%s", "é😀"] * 25
    assert verify(store).problems == []


async def test_large_batches_let_a_single_prediction_through(store):
    single = predictions(1)
    async with started(store) as trail:
        batches = [asyncio.create_task(trail.record(predictions(1000), MODELS)) for _ in range(2)]
        await asyncio.sleep(0)
        await trail.record(single, MODELS)
        await asyncio.gather(*batches)
    order = ids(exported(store))
    assert len(order) == 2001
    assert order.index(single[0].id) <= 512


async def test_close_stores_what_is_waiting_and_then_refuses(store):
    async with started(store) as trail:
        waiting = [asyncio.create_task(trail.record(predictions(1), MODELS)) for _ in range(20)]
        await asyncio.sleep(0)
        waiting.pop().cancel()
    await asyncio.gather(*waiting)
    assert len(exported(store)) >= 19
    with pytest.raises(AuditUnavailableError):
        await trail.record(predictions(1), MODELS)


async def test_a_stuck_database_gives_a_refusal_then_recovers(store, monkeypatch, caplog):
    async with started(store) as trail:
        with monkeypatch.context() as patch, store.database.transaction():
            patch.setattr("app.audit.trail.DEADLINE_SECONDS", 0.2)
            with pytest.raises(AuditUnavailableError):
                await trail.record(predictions(1), MODELS)
            assert not trail.healthy
        await until(lambda: trail.healthy)
        await trail.record(after := predictions(1), MODELS)
    assert ids(exported(store))[-1:] == ids(after)
    assert "does not answer" in caplog.text


async def test_a_damaged_record_fails_only_its_reader(store, caplog):
    store.append(entries := predictions(1, result=b"{"), MODELS)
    async with started(store) as trail:
        with pytest.raises(AuditUnavailableError):
            await trail.get(entries[0].id, "pacs")
        assert trail.healthy
    assert "is damaged" in caplog.text


async def test_when_off_only_tokens_are_stored(store):
    async with started(store, enabled=False) as trail:
        await trail.record(predictions(1), MODELS)
        trail.note_refused_key("/predict", "10.0.0.1")
        assert [await trail.claim_token("a", "b", 2**40) for _ in range(2)] == [True, False]
    assert exported(store) == []


async def test_refused_keys_are_all_counted(store):
    async with started(store) as trail:
        trail.note_refused_key("/predict\0\ud800", "10.0.0.1")
        await until(lambda: exported(store))
        for number in range(5000):
            trail.note_refused_key("/" + "x" * number, f"client-{number}")
        trail.note_refused_key("/predict", "10.0.0.2", "old-pacs")
    first, flood = (record["result"] for record in exported(store))
    assert (first["count"], flood["count"], len(flood["sources"])) == (1, 5001, 11)
    assert flood["sources"][-1]["revoked"] == "old-pacs"


def test_a_day_of_refusals_makes_a_record_a_minute():
    flood, records = refusals.Refusals(), []
    for second in range(86_400):
        flood.note("/predict", "10.0.0.1", None)
        records += flood.take(second)
    assert len(records) == refusals.BURST + 1439
