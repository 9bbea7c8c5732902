import random

import pytest

from app.audit.chain import ID, SEQUENCE
from app.audit.index import catch_up, extend_index, read_progress
from app.audit.records import Filter, pages
from app.audit.search import named, newest
from app.audit.upkeep.erasure import Dossier, erase
from app.audit.upkeep.retention import purge
from tests.support.audit import MODELS, ids, predictions, started, until

pytestmark = pytest.mark.usefixtures("small_spans")

CHOICES = {
    "patient": ["1", "01", "é'%?", None],
    "reference": ["1", "row 2", "a\0", None],
    "prediction": ["1", None, None],
    "task": ["glaucoma"] * 5 + ["rare"],
    "caller": ["pacs", "lab"],
    "kind": ["prediction", "feedback"],
}


def scanned(store, wanted):
    return [row for rows in pages(store, wanted) for row in rows]


def assert_index_agrees_with_a_scan(store, chance):
    matched = 0
    for _ in range(60):
        given = {k: chance.choice(CHOICES[k]) for k in chance.sample(sorted(CHOICES), 2)}
        times = {k: chance.choice([None, chance.randrange(200)]) for k in ("since_us", "until_us")}
        wanted, limit = Filter(**given, **times), chance.choice([1, 7, 500])
        expected = scanned(store, wanted)[::-1]
        assert newest(store, wanted, limit) == expected[:limit], wanted
        if expected:
            assert newest(store, wanted, limit, expected[0][SEQUENCE]) == expected[1 : limit + 1]
            matched += 1
    assert matched > 20
    both = scanned(store, Filter(patient="1", caller="lab"))
    both += scanned(store, Filter(patient="é'%?", caller="lab"))
    assert named(store, "patient", ["1", "é'%?", "x"], Filter(caller="lab")) == sorted(
        both, key=lambda row: row[SEQUENCE]
    )


def test_a_search_gives_what_a_scan_does_however_far_the_index_has_come(store, monkeypatch):
    monkeypatch.setattr("app.audit.search._CANDIDATES_AT_ONCE", 3)
    chance = random.Random(0)

    def add(times):
        for time_us in times:
            fields = {key: chance.choice(choices) for key, choices in CHOICES.items()}
            yield from predictions(1, time_us=time_us + chance.choice([0, 0, 0, 40]), **fields)

    store.append(list(add(range(100))), MODELS)
    assert_index_agrees_with_a_scan(store, chance)
    catch_up(store)
    assert read_progress(store.database) == (12, 100)
    store.append(list(add(range(100, 200))))
    assert_index_agrees_with_a_scan(store, chance)
    erase(store, Dossier("01"), "cli:test")
    assert purge(store, 60, "cli:test").removed
    catch_up(store)
    assert_index_agrees_with_a_scan(store, chance)


def test_indexed_records_are_not_scanned(store):
    store.append(entries := predictions(20, patient="1"), MODELS)
    catch_up(store)
    store.database.run("DELETE FROM audit_names")
    assert [row[ID] for row in newest(store, Filter(patient="1"), 50)] == ids(entries[:14:-1])


@pytest.mark.parametrize("steps", [1, 2])
def test_a_span_that_is_partly_indexed_can_be_searched_and_erased_from(store, steps):
    entries = [predictions(1, patient=f"{n}", reference=f"{n}")[0] for n in range(9)]
    store.append(entries, MODELS)
    for _ in range(steps):
        assert extend_index(store)
    assert read_progress(store.database) == (0, 9)
    assert [row[ID] for row in newest(store, Filter(reference="2"), 9)] == [entries[2].id]
    erase(store, Dossier("6"), "cli:test")
    catch_up(store)
    names = [name for (name,) in store.database.run("SELECT name FROM audit_names ORDER BY name")]
    assert names == [f"{prefix}{n}" for prefix in "pr" for n in range(6)]


@pytest.mark.anyio
async def test_a_running_trail_keeps_its_index_up(store):
    store.append(predictions(100), MODELS)
    async with started(store):
        await until(lambda: read_progress(store.database) == (12, 100))
