import time

import pytest

from tests.support.server import clinfer, eventually, serving

FEATURES = {"age": 66, "iop": 24, "md": -7.5}
CASE = {"task": "glaucoma", "features": FEATURES}


def search(server, headers=None, **body):
    return server.client.post("/predictions/search", json=body, headers=headers)


def faults(response):
    assert response.status_code == 422
    return [(fault["field"], fault["code"]) for fault in response.json()["errors"]]


def test_whose_case_it_is_reaches_the_record_singly_and_in_a_batch(server):
    identity = {"side": "left", "lesion": "2", "date": "2025-03-01", "groups": {"sex": "female"}}
    days = {time.strftime("%Y-%m-%d")}
    server.client.post("/predict", json=CASE | identity | {"patient": "MRN-007 "})
    cases = [{"features": FEATURES, "patient": "MRN-007", "side": s} for s in ("both", "Right")]
    batch = server.client.post("/predict/batch", json={"task": "glaucoma", "cases": cases})
    days.add(time.strftime("%Y-%m-%d"))
    refused, answered = batch.json()["results"]
    assert [fault["code"] for fault in refused["errors"]] == ["unknown_side"]

    newer, older = search(server, patient=" MRN-007").json()["results"]
    assert older.items() >= (identity | {"patient": "MRN-007", "input": FEATURES}).items()
    assert (newer["result"], newer["side"], newer["groups"]) == (answered, "right", None)
    assert newer["date"] in days
    assert newer | {"outcome": None} == server.client.get(f"/predictions/{answered['id']}").json()
    assert not {"sequence", "salt"} & newer.keys()


def test_each_fault_of_identity_is_named_once_and_without_its_value(server):
    sent = CASE | {"patient": 4711, "date": "31/12/4711", "groups": ["4711"]}
    response = server.client.post("/predict", json=sent)
    assert sorted(faults(response)) == [
        ("date", "not_a_date"),
        ("groups", "wrong_type"),
        ("patient", "wrong_type"),
    ]
    assert "4711" not in response.text


def test_an_example_is_marked_and_is_nobodys(server):
    answer = server.client.post("/predict", json=CASE | {"example": True}).json()
    assert server.client.get(f"/predictions/{answer['id']}").json()["example"] is True
    response = server.client.post("/predict", json=CASE | {"example": True, "patient": "1"})
    assert faults(response) == [("example", "conflicting_fields")]


def test_pages_give_each_match_once_while_more_arrive(server):
    case = CASE | {"reference": "paged"}
    made = [server.client.post("/predict", json=case).json()["id"] for _ in range(6)]
    seen, cursor = [], None
    for _ in range(2):
        page = search(server, reference="paged", limit=3, cursor=cursor).json()
        seen, cursor = seen + [record["id"] for record in page["results"]], page["next"]
        server.client.post("/predict", json=case)
    assert (seen, cursor) == (made[::-1], None)
    assert search(server, reference="paged", until="2020-01-01").json()["results"] == []
    assert search(server, reference="paged", task="breast-nuclei").json()["results"] == []


@pytest.mark.parametrize(
    ("key", "value", "code"),
    [
        ("patient", " ", "missing"),
        ("patient", 7, "wrong_type"),
        ("since", "03/04/2026", "not_a_date"),
        ("limit", 0, "out_of_range"),
        ("limit", 201, "out_of_range"),
        ("cursor", "nonsense", "unknown_cursor"),
        ("patients", "a", "unknown_field"),
    ],
)
def test_a_search_is_refused_and_never_widened(server, key, value, code):
    assert faults(search(server, **{key: value})) == [(key, code)]


def test_a_patient_in_the_address_is_refused(server):
    response = server.client.post("/predictions/search?patient=1", json={})
    assert [code for _, code in faults(response)] == ["unexpected_query"]


def test_only_the_records_right_shows_other_callers_predictions(tmp_path):
    rights = {"pacs": [], "lab": ["outcomes", "monitoring"], "auditor": ["records"]}
    with serving(tmp_path) as server:
        keys = {}
        for name, allowed in rights.items():
            options = [f"--allow={right}" for right in allowed]
            added = clinfer("keys", "add", name, "--state", server.state, *options)
            keys[name] = {"x-api-key": added.stdout.strip()}
        eventually(lambda: search(server, keys["auditor"]).is_success)
        sent = CASE | {"patient": "1"}
        id_ = server.client.post("/predict", json=sent, headers=keys["pacs"]).json()["id"]
        for name, sees in {"pacs": True, "lab": False, "auditor": True}.items():
            assert len(search(server, keys[name], patient="1").json()["results"]) == sees
            assert search(server, keys[name], cursor=id_).is_success == sees
            assert server.client.get(f"/predictions/{id_}", headers=keys[name]).is_success == sees


def test_with_the_audit_off_a_search_says_so(tmp_path):
    with serving(tmp_path, "--audit", "off") as server:
        assert search(server).status_code == 409
