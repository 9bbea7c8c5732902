import pytest

from app.audit.entry import now_us
from app.audit.errors import AuditError
from app.audit.store import open_store
from app.audit.upkeep import retention, verification
from app.audit.upkeep.retention import purge
from app.audit.upkeep.verification import verify
from app.auth.keys import Keyring, add_key
from tests.support.audit import MODELS, exported, ids, key_name, predictions

pytestmark = pytest.mark.usefixtures("small_pages")


def aged(count, days, **changes):
    return predictions(count, time_us=now_us() - days * 86_400_000_000, **changes)


def test_purge_applies_the_period_and_the_trail_still_verifies(place, store):
    store.append(aged(10, 31), MODELS)
    store.append(kept := aged(3, 29))
    anchor = verify(store).end
    assert place.run("audit", "purge").exit_code == 2
    assert "remove 10" in place.run("audit", "purge", "--older-than", 30, "--dry-run").stdout
    assert len(exported(store)) == 13
    assert place.run("audit", "purge", "--older-than", 30).stdout == "Removed 10 records.\n"
    records = exported(store)
    assert ids(records[:3]) == ids(kept)
    assert [(r["kind"], r["result"]["removed"]) for r in records[3:]] == [
        ("purge", count) for count in (4, 4, 2)
    ]
    assert verify(store, [anchor]).problems == []
    store.database.run("DELETE FROM audit_records WHERE id = ?", kept[0].id)
    assert verify(store).problems == ["Record 11 is missing."]


def test_purging_everything_twice_keeps_the_keys_and_the_chain(store):
    key = add_key(store, "pacs")
    anchor = verify(store).end
    for _ in range(2):
        store.append(predictions(5), MODELS)
        purge(store, now_us(), "cli:test")
        assert {record["kind"] for record in exported(store)} == {"purge"}
        assert verify(store).problems == []
    assert key_name(Keyring(store), key.encode()) == "pacs"
    assert "was purged" in verify(store, [anchor]).problems[0]


def test_a_newer_record_is_never_removed(store):
    store.append([*aged(2, 9), *aged(1, 0), *aged(3, 9)], MODELS)
    assert purge(store, aged(1, 5)[0].time_us, "cli:test") == (2, 3)
    with pytest.raises(AuditError, match="future"):
        purge(store, now_us() + 10**9, "cli:test")


@pytest.mark.parametrize(
    ("ages", "removed", "held"),
    [
        ([40, -3650, 40, 40, 3], 4, 0),  # A clock ten years ahead.
        ([-3650, -3650, 40], 3, 0),
        ([40, -3650, 3], 1, 0),  # It may have been written three days ago.
        ([400, 10, 399, 398, 397, 3], 5, 0),  # A year ahead, and that year has passed.
        ([40, 20, 10, 39, 38, 3], 1, 2),  # A clock that was set back.
        ([40, 3, 20_000, 19_999, 19_998], 1, 3),  # A clock that lost its battery.
    ],
)
def test_a_wrong_clock_neither_blocks_a_purge_nor_hastens_it(store, ages, removed, held):
    store.append([entry for days in ages for entry in aged(1, days)], MODELS)
    assert purge(store, aged(1, 30)[0].time_us, "cli:test") == (removed, held)
    assert verify(store).problems == []


def test_purge_does_not_hide_tampering(store):
    store.append(predictions(8), MODELS)
    store.database.run("UPDATE audit_records SET time_us = 0 WHERE sequence = 6")
    with pytest.raises(AuditError, match=r"Record 6 .* 4 records were purged"):
        purge(store, now_us(), "cli:test")
    purge(store, now_us(), "cli:test", force=True)
    assert verify(store).problems == []
    assert "Record 6" in str([record["result"]["problems"] for record in exported(store)])


@pytest.mark.parametrize("module", [verification, retention])
def test_a_purge_at_the_same_time_breaks_nothing(store, monkeypatch, module):
    store.append(aged(12, 9), MODELS)
    pages = module.pages

    def interrupted(*arguments, **options):
        if "columns" in options:
            yield from pages(*arguments, **options)
            return
        monkeypatch.setattr(module, "pages", pages)
        for rows in pages(*arguments, **options):
            purge(store, aged(1, 5)[0].time_us, "cli:other")
            yield rows

    monkeypatch.setattr(module, "pages", interrupted)
    if module is retention:
        with pytest.raises(AuditError, match="Another purge"):
            purge(store, now_us(), "cli:test")
    assert verify(store).problems == []


def test_purged_values_leave_the_sqlite_files(tmp_path):
    with open_store(tmp_path, None) as store:
        store.append(aged(300, 9, reference="MARKER"), MODELS)
        assert any(b"MARKER" in file.read_bytes() for file in tmp_path.iterdir())
        purge(store, now_us(), "cli:test")
        assert not any(b"MARKER" in file.read_bytes() for file in tmp_path.iterdir())
