import json

import pytest

from tests.support.clinic import drawn_outcomes, visits
from tests.support.server import clinfer, eventually, serving

MONITORING = "/tasks/glaucoma/monitoring"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("monitoring")) as running:
        yield running


def codes(response):
    return response.status_code, [fault["code"] for fault in response.json()["errors"]]


def test_outcomes_come_back_in_order_with_ids_and_no_values(server):
    case = {"task": "mammographic-mass", "patient": "MRN9", "features": {"birads": 4, "age": 61}}
    id_ = server.client.post("/predict", json=case).json()["id"]
    assert server.client.get(f"/predictions/{id_}").json()["outcome"] is None
    outcomes = [
        {"patient": "MRN9", "label": "M", "months": 3},
        {"patient": 9, "label": "benign"},
        {"prediction": id_, "lable": "benign"},
        {"prediction": id_, "label": "benign", "months": True},
        "benign",
    ]
    response = server.client.post("/outcomes", json={"task": case["task"], "outcomes": outcomes})
    stored, *refused = response.json()["results"]
    assert stored | {"id": ""} == {"status": "recorded", "id": "", "prediction": id_}
    assert [result["errors"][0]["field"] for result in refused] == [
        "patient",
        "lable",
        "months",
        None,
    ]
    outcome = server.client.get(f"/predictions/{id_}").json()["outcome"]
    assert (outcome["label"], outcome["months"]) == ("malignant", 3)
    assert "MRN9" not in response.text + server.log.read_text()


def test_bad_requests_are_refused_by_name(server):
    post, get = server.client.post, server.client.get
    assert codes(post("/outcomes", json={"task": "x", "outcomes": []})) == (422, ["unknown_task"])
    too_many = {"task": "glaucoma", "outcomes": [{}] * 10_001}
    assert codes(post("/outcomes", json=too_many)) == (413, ["too_many_outcomes"])
    assert codes(get("/tasks/x/monitoring")) == (404, ["unknown_task"])
    assert codes(get(f"{MONITORING}?since=May")) == (422, ["not_a_date"])
    assert codes(get(f"{MONITORING}?by=sex")) == (422, ["unknown_group"])
    assert codes(get(f"{MONITORING}?compare=additive")) == (422, ["unknown_parameter"])
    assert codes(post(f"{MONITORING}/acknowledge", json={"alarm": "x"})) == (404, ["unknown_alarm"])


def test_a_scrape_finds_an_alarm_and_an_acknowledgement_clears_it(server):
    cases = visits(520)
    for case in cases[500:]:
        case["features"].pop("psd")
    answers = server.client.post("/predict/batch", json={"task": "glaucoma", "cases": cases})
    outcomes = drawn_outcomes(answers.json()["results"])
    server.client.post("/outcomes", json={"task": "glaucoma", "outcomes": outcomes})
    eventually(lambda: server.metric("clinfer_alarms", task="glaucoma", kind="gaps", field="psd"))
    assert server.metric("clinfer_baseline_ready", task="glaucoma") == 1
    report = server.client.get(MONITORING).json()
    printed = json.loads(clinfer("monitor", "glaucoma", "--json", "--state", server.state).stdout)
    assert report | {"made": ""} == printed | {"made": ""}
    assert report["cases_with_outcome"] == 520
    [alarm] = server.client.get(f"{MONITORING}/report").json()["alarms"]
    signed = server.client.post(f"{MONITORING}/acknowledge", json={"alarm": alarm["id"]}).json()
    assert server.metric("clinfer_alarms") == 0
    assert server.client.get(MONITORING).json()["alarms"][0]["acknowledged"] == signed


def test_with_the_trail_off_nothing_seems_to_be_kept(tmp_path):
    with serving(tmp_path, "--audit", "off") as server:
        sent = {"task": "glaucoma", "outcomes": []}
        assert codes(server.client.post("/outcomes", json=sent)) == (409, ["audit_off"])
        assert codes(server.client.get(MONITORING)) == (409, ["audit_off"])
        assert "clinfer_alarms" not in server.client.get("/metrics").text
