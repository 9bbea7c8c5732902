"""Whoever is shown records leaves a record."""

import json

import pytest

from app.audit.errors import AuditUnavailableError
from app.audit.records import Filter
from app.audit.store import Store, open_store
from tests.support.audit import MODELS, exported, predictions
from tests.support.server import clinfer

CASE = {"task": "glaucoma", "features": {"age": 66, "md": -7.5}}


def test_reads_and_searches_are_exported_and_erased_with_the_patient(server):
    def trail(**wanted):
        with open_store(server.state, None) as store:
            return exported(store, Filter(**wanted))

    id_ = server.client.post("/predict", json=CASE | {"patient": "MRN-READ"}).json()["id"]
    server.client.get(f"/predictions/{id_}")
    server.client.post("/predictions/search", json={"patient": "MRN-READ", "since": "2020-01-01"})
    assert [(it["kind"], it["route"], it["prediction"]) for it in trail(patient="MRN-READ")] == [
        ("prediction", "/predict", None),
        ("read", "/predictions/{id}", id_),
        ("read", "/predictions/search", id_),
    ]
    terms = {"since": "2020-01-01T00:00:00+00:00", "kind": "prediction", "patient": True}
    assert {"terms": terms, "shown": 1} in [it["result"] for it in trail(kind="search")]

    clinfer("audit", "erase", "--patient", "MRN-READ", "--yes", "--state", server.state)
    server.client.post("/predictions/search", json={"patient": "MRN-READ"})
    server.client.get(f"/predictions/{id_}")
    left = json.dumps(trail())
    assert "MRN-READ" not in left
    assert id_ not in left


@pytest.mark.parametrize(("asked", "named"), [("MRN1", "MRN1"), ("erased already", None)])
def test_an_export_names_only_a_patient_who_is_there(place, store, asked, named):
    store.append(predictions(1, patient="MRN1"), MODELS)
    lines = place.run("audit", "export", "--patient", asked).stdout.splitlines()
    assert len(lines) == bool(named)
    [note] = exported(store, Filter(kind="export"))
    assert (note["patient"], note["caller"][:4]) == (named, "cli:")
    assert note["result"] == {"command": "audit export", "terms": {"patient": True}}


def test_a_trail_that_takes_no_writes_can_still_be_exported(place, store, monkeypatch, caplog):
    def full(*_):
        raise AuditUnavailableError("The disk is full.")

    store.append(predictions(2), MODELS)
    monkeypatch.setattr(Store, "append", full)
    assert len(place.run("audit", "export").stdout.splitlines()) == 2
    assert "leaves no record" in caplog.text
