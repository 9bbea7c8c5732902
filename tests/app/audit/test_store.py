import subprocess
import sys
import time

import pytest

from app.audit.errors import AuditUnavailableError
from app.audit.upkeep.verification import verify
from tests.support.audit import MODEL, MODELS, VERSION, exported, ids, predictions


@pytest.mark.parametrize("count", [1, 64, 65, 2500])
def test_records_come_back_in_order_after_reopening(place, count):
    entries = predictions(count)
    with place.open() as store:
        store.append(entries, MODELS)
    with place.open(create=False) as store:
        assert ids(exported(store)) == ids(entries)
        assert store.model_file(VERSION) == MODEL


def test_a_failed_group_leaves_nothing_and_its_model_is_stored_next_time(store):
    with pytest.raises(AuditUnavailableError) as caught:
        store.append([*predictions(70), *predictions(1, caller=None, reference="MARKER")], MODELS)
    assert "MARKER" not in str(caught.value)
    assert (exported(store), store.model_file(VERSION)) == ([], None)
    store.append(predictions(1), MODELS)
    assert (verify(store).records, verify(store).problems) == (1, [])


def test_a_token_is_claimed_once_and_forgotten_long_after_it_expires(store):
    soon = time.time() + 60
    assert store.claim_token("a", "b\0\ud800", soon)
    assert not store.claim_token("a", "b\0\ud800", soon)
    assert store.claim_token("ab", "\0\ud800", float("inf"))
    assert store.claim_token("a", "just expired", time.time() - 60)
    assert not store.claim_token("a", "just expired", time.time() - 60)
    assert store.claim_token("a", "old", time.time() - 7200)
    assert store.claim_token("a", "new", soon)
    assert store.database.run("SELECT count(*) FROM audit_tokens") == [(4,)]


def test_sqlite_does_not_import_psycopg(tmp_path):
    script = (
        "import sys, pathlib, app.audit.trail, app.audit.store as s;"
        "s.open_store(pathlib.Path(sys.argv[1]), None); sys.exit('psycopg' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0
