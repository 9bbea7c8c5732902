import psycopg
import pytest

from app.audit.db import postgres_scrubbing
from app.audit.errors import AuditError
from app.audit.index import catch_up, extend_index
from app.audit.records import Filter
from app.audit.search import newest
from app.audit.store import open_store
from app.audit.upkeep import erasure
from app.audit.upkeep.verification import verify
from tests.support.audit import MODELS, exported, ids, predictions

pytestmark = pytest.mark.usefixtures("small_spans")

FILE = "SELECT pg_relation_filenode('audit_records')"
DEFINITIONS = """
    SELECT relname::text, relowner::text, relacl::text, pg_get_indexdef(oid),
        (SELECT string_agg(concat(attname, attnotnull, attcollation, attstattarget), ' '
            ORDER BY attnum) FROM pg_attribute WHERE attrelid = pg_class.oid AND attnum > 0)
    FROM pg_class WHERE relnamespace = current_schema()::regnamespace ORDER BY relname
"""


@pytest.fixture
def url(postgres):
    return postgres.new_schema()


@pytest.fixture
def store(tmp_path, url):
    with open_store(tmp_path, url) as store:
        store.append(predictions(20, patient="early"), MODELS)
        catch_up(store)
        yield store


def during_the_copy(monkeypatch, work):
    """Does `work` after each pass that is made before writers are locked out."""
    copy, passes = postgres_scrubbing._copy_new_rows, []

    def copy_then_work(connection):
        copy(connection)
        passes.append(connection)
        if len(passes) <= postgres_scrubbing._PASSES_BEFORE_LOCKING:
            work()

    monkeypatch.setattr(postgres_scrubbing, "_copy_new_rows", copy_then_work)


def test_records_are_stored_and_found_while_the_tables_are_rewritten(store, monkeypatch):
    written, before = [], store.database.run(FILE)

    def write():
        store.append(entries := predictions(20, patient="late", reference="late"), MODELS)
        written.extend(entries)
        catch_up(store)
        store.append(entries := predictions(8, patient="late", reference="late"))
        written.extend(entries)
        extend_index(store)  # A span with only its patients indexed.
        for wanted in (Filter(patient="late"), Filter(reference="late")):
            assert len(newest(store, wanted, 200)) == len(written)

    during_the_copy(monkeypatch, write)
    store.database.scrub()
    write()
    assert store.database.run(FILE) != before
    assert (len(written), ids(exported(store))[20:]) == (112, ids(written))
    assert verify(store).problems == []


def test_an_erasure_during_the_copy_is_not_undone(store, monkeypatch):
    during_the_copy(monkeypatch, lambda: erasure.erase(store, erasure.Dossier("early"), "cli:test"))
    store.database.scrub()
    assert exported(store, Filter(patient="early")) == []
    assert store.database.run("SELECT name FROM audit_names") == []
    assert verify(store).problems == []


def test_the_tables_keep_their_indexes_grants_and_lack_of_statistics(store):
    run = store.database.run
    [(schema,)] = run("SELECT current_schema()::text")
    run("GRANT SELECT ON audit_records TO pg_monitor WITH GRANT OPTION")
    run("GRANT SELECT ON audit_names, audit_spans TO PUBLIC")
    run(f"ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT DELETE ON TABLES TO PUBLIC")
    run('CREATE INDEX "The site\'s own" ON audit_records (caller)')
    before = run(DEFINITIONS)
    assert not store.database.scrub_pauses_service()
    store.database.scrub()
    assert run(DEFINITIONS) == before


@pytest.mark.parametrize(
    "addition",
    [
        "CREATE VIEW report AS SELECT kind FROM audit_records",
        "ALTER TABLE audit_records ENABLE ROW LEVEL SECURITY",
        "GRANT SELECT (kind) ON audit_records TO PUBLIC",
    ],
)
def test_tables_that_a_site_has_added_to_are_rewritten_in_place(store, addition):
    run, identity = store.database.run, "SELECT 'audit_records'::regclass::oid"
    run(addition)
    table, file = run(identity), run(FILE)
    assert store.database.scrub_pauses_service()
    store.database.scrub()
    assert run(identity) == table
    assert run(FILE) != file


def test_a_dump_that_begins_during_the_copy_stops_it_and_sees_every_record(store, url, monkeypatch):
    before = store.database.run(DEFINITIONS)
    with psycopg.connect(url, application_name="pg_dump") as dump:
        dump.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        during_the_copy(monkeypatch, lambda: dump.execute("SELECT 1"))
        with pytest.raises(AuditError, match="dump"):
            store.database.scrub()
        assert dump.execute("SELECT count(*) FROM audit_records").fetchall() == [(20,)]
    assert store.database.run(DEFINITIONS) == before
