import json
from hashlib import sha256

import orjson
import psycopg
import pytest

from app.audit.chain import erased
from app.audit.entry import event, follow_up, now_us
from app.audit.errors import AuditError
from app.audit.index import catch_up
from app.audit.records import Filter, pages
from app.audit.store import open_store
from app.audit.upkeep import erasure
from app.audit.upkeep.retention import purge
from app.audit.upkeep.verification import verify
from tests.support.audit import MODELS, exported, fill_as_schema_1, ids, predictions

pytestmark = pytest.mark.usefixtures("small_spans", "small_pages")

PERSON = {"patient": "MRN-SECRET", "reference": "ACC-SECRET", "input": b'{"age":"AGE-SECRET"}'}


def about(kind, prediction):
    return follow_up(kind, "lab", "/route", prediction._asdict(), result=b'{"x":"LABEL-SECRET"}')


def fill(store):
    """One person's records, of every kind, among others'. Gives the person's."""
    first, second = predictions(2, **PERSON)
    theirs = [
        first,
        about("outcome", first),
        second,
        event("feedback", "other-ehr", {"card": second.id.upper()}),
        event("searched", "pacs", {})._replace(reference="ACC-SECRET"),
    ]
    for number, entry in enumerate(theirs):
        others = predictions(6, patient=f"MRN-{number}", reference="row 2")
        store.append([*others, entry, about("outcome", others[0])], MODELS)
    catch_up(store)
    return theirs


def files_of(place, postgres):
    if not place.url:
        return list(place.state.iterdir())
    folders = (postgres.data / "base", postgres.data / "pg_wal")
    return [file for folder in folders for file in folder.rglob("*") if file.is_file()]


def holders(files, traces):
    return [file for file in files if file.exists() and any(map(file.read_bytes().count, traces))]


def test_export_gives_and_erase_removes_one_persons_records_alone(place, store):
    theirs = fill(store)
    lines = place.run("audit", "export", "--patient", " MRN-SECRET").stdout.splitlines()
    assert ids(map(json.loads, lines)) == ids(theirs)
    only = place.run("audit", "export", "--patient", "MRN-SECRET", "--kind", "outcome").stdout
    assert json.loads(only)["prediction"] == theirs[0].id
    before, anchor = exported(store), verify(store).end
    theirs += before[-2:]  # The records of those two exports.

    preview = place.run("audit", "erase", "--patient", "MRN-SECRET")
    assert (preview.exit_code, exported(store)) == (1, before)
    assert "to erase: 7" in preview.stderr
    done = place.run("audit", "erase", "--patient", "MRN-SECRET", "--yes")
    assert (done.exit_code, done.stdout) == (0, "Records erased: 7\n")

    *after, note = exported(store)
    gone = [old["sequence"] for old, new in zip(before, after, strict=True) if old != new]
    assert [before[sequence - 1]["id"] for sequence in gone] == ids(theirs)
    assert (note["kind"], note["result"]) == ("erasure", {"sequences": gone})
    kept = {key for sequence in gone for key, value in after[sequence - 1].items() if value}
    assert kept == {"kind", "sequence", "hash", "result"}
    assert verify(store, [anchor]).problems == []
    assert place.run("audit", "erase", "--patient", "MRN-SECRET", "--yes").exit_code == 1
    assert place.run("audit", "backup", place.state.parent / "copy").exit_code == 0
    assert purge(store, now_us(), "cli:test").removed == len(before) + 2
    assert verify(store).problems == []


def test_no_file_of_the_database_holds_the_person_afterwards(place, store, postgres):
    [entry] = predictions(1)
    person = {"patient": f"P{entry.id}", "reference": f"R{entry.id}", "lesion": f"L{entry.id}"}
    fill(store)
    store.append(theirs := predictions(30, input=b'"I%b"' % entry.id.encode(), **person))
    catch_up(store)
    salts = [record["salt"] for record in exported(store, Filter(patient=person["patient"]))]
    traces = [text.encode() for text in (entry.id, theirs[0].id, theirs[-1].id, salts[0])]
    if place.url:
        store.database.run("ANALYZE audit_records, audit_names, audit_spans")
        store.database.run("CHECKPOINT")
    assert holders(files_of(place, postgres), traces)
    done = place.run("audit", "erase", "--patient", person["patient"], "--yes")
    assert "files and log are cleared" in done.stderr
    assert holders(files_of(place, postgres), traces) == []


def test_a_copy_that_sqlite_left_between_rows_is_found_and_cleared(tmp_path):
    with open_store(tmp_path, None) as store:
        store.append(predictions(50), MODELS)
        [(page, size)] = store.database.run(
            "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size "
            "WHERE name = 'audit_names'"
        )
    with (tmp_path / "audit.db").open("r+b") as file:
        file.seek(page * size - size // 2)
        file.write(b"pMRN-SECRET")
    with open_store(tmp_path, None) as store:
        store.database.scrub([b"pMRN-OTHER"])
    assert holders(tmp_path.iterdir(), [b"SECRET"])
    with open_store(tmp_path, None) as store:
        store.database.scrub([b"pMRN-SECRET"])
        assert verify(store).problems == []
    assert not holders(tmp_path.iterdir(), [b"SECRET"])


def test_knowing_every_field_does_not_confirm_an_erased_record(new_place):
    """The same entry never gives the same digest twice."""
    [entry] = predictions(1, **PERSON)
    with new_place("sqlite").open() as store:
        store.append([entry, entry], MODELS)
        erasure.erase(store, erasure.Dossier(entry.patient), "cli:test")
        digests = {r["result"]["digest"] for r in exported(store, Filter(kind="erased"))}
    assert len(digests) == 2


def test_records_of_schema_1_are_erased_by_reference_and_lose_their_ids(place):
    references = ["MRN123", "Patient/MRN123 right eye", "MRN1234", "row 2", "right eye"]
    entries = [predictions(1, reference=reference)[0] for reference in references]
    feedback = event("feedback", "ehr", {"card": entries[1].id})
    with place.open(upgrade=False) as store:
        fill_as_schema_1(store, [*entries, feedback])
        anchor = verify(store).end
    preview = place.run("audit", "erase", "--reference", "MRN123").stderr
    assert [repr(reference) in preview for reference in references[:3]] == [True, True, False]
    for nobody in ("row 2", "Row 17 ", "right eye", ""):
        with pytest.raises(AuditError, match="names nobody"):
            place.run("audit", "erase", "--reference", nobody, "--yes")
    options = [f"--reference={reference}" for reference in references[:2]]
    assert place.run("audit", "erase", *options, "--yes").stdout == "Records erased: 3\n"
    with place.open() as store:
        records = exported(store)
        assert verify(store, [anchor]).problems == []
    assert ids(records[:6]) == [None, None, *ids(entries[2:]), None]
    content = orjson.dumps([*entries[0][:9], 10]) + entries[0].input + entries[0].result
    assert records[0]["result"]["digest"] == sha256(content).hexdigest()


def test_a_reference_that_two_patients_share_is_refused(place, store):
    store.append([predictions(1, patient=patient, reference="A")[0] for patient in "12"], MODELS)
    with pytest.raises(AuditError, match="2 patients"):
        place.run("audit", "erase", "--reference", "A", "--yes")
    for options in ([], ["--patient", " "], ["--patient", "1", "--reference", "A"]):
        assert place.run("audit", "erase", "--yes", *options).exit_code == 2
    assert not exported(store, Filter(kind="erased"))


def test_an_interrupted_erasure_verifies_and_a_second_finishes_it(store, monkeypatch):
    theirs, drop_erased, calls = fill(store), erasure.drop_erased, []

    def failing_once(*arguments):
        calls.append(drop_erased(*arguments))
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(erasure, "_RECORDS_AT_ONCE", 2)
    monkeypatch.setattr(erasure, "drop_erased", failing_once)
    with pytest.raises(KeyboardInterrupt):
        erasure.erase(store, erasure.Dossier("MRN-SECRET"), "cli:test")
    assert verify(store).problems == []
    assert erasure.erase(store, erasure.Dossier("MRN-SECRET"), "cli:test") == 3
    assert not set(ids(theirs)) & set(ids(exported(store)))


def test_the_same_number_as_fhir_stores_it_is_pointed_out_and_not_erased(place, store):
    for patient in ("123", "Patient/123", "Patient/9123"):
        store.append(predictions(1, patient=patient), MODELS)
    done = place.run("audit", "erase", "--patient", "123", "--yes", "--no-scrub")
    assert done.stdout == "Records erased: 1\n"
    assert "'Patient/123'" in done.stderr
    assert "9123" not in done.stderr


def test_what_arrives_after_the_preview_goes_too(store):
    theirs = fill(store)
    dossier = erasure.find_for_erasure(store, "MRN-SECRET", ())
    store.append([about("outcome", theirs[0])])
    assert erasure.erase(store, dossier, "cli:test") == 6


def test_erasure_hides_no_tampering(store):
    fill(store)
    [row, *_] = next(pages(store))
    columns = store.select("audit_records").replace(",", " = ?,")
    store.database.run(f"UPDATE audit_records SET {columns} = ? WHERE sequence = 1", *erased(row))
    assert verify(store).problems == ["Record 1 was blanked, and no erasure accounts for it."]
    with pytest.raises(AuditError, match="was blanked"):
        purge(store, now_us(), "cli:test")

    store.database.run("UPDATE audit_records SET side = 'left' WHERE sequence = 7")
    erasure.erase(store, erasure.Dossier("MRN-SECRET"), "cli:test")
    store.database.run("UPDATE audit_records SET patient = 'other' WHERE sequence = 15")
    assert [problem[:10] for problem in verify(store).problems[:2]] == ["Record 7 (", "Record 15 "]


def test_postgresql_says_when_a_reader_or_its_log_still_holds_the_rows(
    new_place, postgres, monkeypatch
):
    place = new_place("sqlite")
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as administrator:
        administrator.execute("CREATE ROLE plain LOGIN PASSWORD 'made-up-password'")
    place.url = postgres.new_database("OWNER plain").replace("//clinfer:", "//plain:")
    with place.open() as store:
        fill(store)
    monkeypatch.setattr("app.audit.db.postgres_scrubbing.TIMEOUT_SECONDS", 0.2)
    with psycopg.connect(place.url.replace("//plain:", "//clinfer:")) as dump:
        dump.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with pytest.raises(AuditError, match=r"older transaction.*audit scrub"):
            place.run("audit", "erase", "--patient", "MRN-SECRET", "--yes")
    assert "write-ahead log may hold" in place.run("audit", "scrub").stderr
