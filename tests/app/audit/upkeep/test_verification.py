import pytest

from app.audit.chain import HASH, SEQUENCE, Link
from app.audit.entry import Entry
from app.audit.errors import AuditError
from app.audit.records import pages
from app.audit.upkeep.verification import verify
from tests.support.audit import MODELS, VERSION, predictions


@pytest.fixture(autouse=True)
def ten_records(store, small_pages):
    store.append(predictions(10), MODELS)


def test_an_edit_of_any_column_is_found(store):
    run = store.database.run
    for column in (*Entry._fields, "salt", "hash"):
        [(original,)] = run(f'SELECT "{column}" FROM audit_records WHERE sequence = 5')
        edit = f'UPDATE audit_records SET "{column}" = ? WHERE sequence = 5'
        run(edit, 1 if column == "example" else {int: 7, bytes: b"{}"}.get(type(original), ""))
        assert verify(store).problems[0].startswith("Record 5 ("), column
        run(edit, original)
        assert verify(store).problems == []


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("DELETE FROM audit_records WHERE sequence = 1", "Record 1 is missing."),
        ("DELETE FROM audit_records WHERE sequence IN (4, 5)", "Records 4 to 5 are missing."),
        ("DELETE FROM audit_records WHERE sequence = 10", "Record 10 is missing."),
        ("DELETE FROM audit_records", "Records 1 to 10 are missing."),
        ("UPDATE audit_records SET sequence = -1 WHERE sequence = 1", "before the trail's start"),
        ("UPDATE audit_records SET sequence = 9e15 WHERE sequence = 10", "Records 10 to"),
        ("UPDATE audit_head SET sequence = 9", "should end at record 9"),
        (
            "UPDATE audit_records SET sequence = 99 WHERE sequence = 2;"
            "UPDATE audit_records SET sequence = 2 WHERE sequence = 3;"
            "UPDATE audit_records SET sequence = 3 WHERE sequence = 99",
            "changed or moved",
        ),
        ("UPDATE audit_records SET result = 'text' WHERE sequence = 3", "changed or moved"),
        ("UPDATE audit_records SET kind = 'purge' WHERE sequence = 3", "changed or moved"),
        ("UPDATE audit_models SET content = 'other'", f"Model file {VERSION} was changed."),
        ("DELETE FROM audit_models", f"Model file {VERSION} is missing."),
    ],
)
def test_tampering_is_found(place, store, script, problem):
    for statement in script.split(";"):
        store.database.run(statement)
    result = place.run("audit", "verify")
    assert (result.exit_code, result.stdout) == (1, "")
    assert problem in result.stderr


def test_later_records_do_not_hide_a_removed_end(store):
    store.database.run("DELETE FROM audit_records WHERE sequence > 8")
    store.append(predictions(3))
    assert verify(store).problems == ["Records 9 to 10 are missing."]


def test_a_removed_head_is_an_error(store):
    store.database.run("DELETE FROM audit_head")
    with pytest.raises(AuditError, match="head was removed"):
        verify(store)


def test_only_an_anchor_shows_a_careful_rewrite(place, store):
    anchor = place.run("audit", "verify").stdout
    store.append(predictions(1))
    assert place.run("audit", "verify", "--anchor", anchor).exit_code == 0
    assert place.run("audit", "verify", "--anchor", anchor[:-5]).exit_code == 2

    kept = next(pages(store))[-1]
    store.database.run("DELETE FROM audit_records WHERE sequence > ?", kept[SEQUENCE])
    store.database.run("UPDATE audit_head SET sequence = ?, hash = ?", kept[SEQUENCE], kept[HASH])
    assert verify(store).problems == []
    assert "ends before" in verify(store, [Link.parse(anchor)]).problems[0]
    store.append(predictions(10))
    assert verify(store).problems == []
    assert "not the one" in verify(store, [Link.parse(anchor)]).problems[0]
