import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.api.schemas import Prediction
from models.answers.comparing import same_answer
from models.answers.documents import Refused, answer_cases
from tests.support.data import as_cases, generated, public

MASS = {"birads": 5, "age": 67, "shape": "irregular", "margin": "spiculated"}
CASE = {"task": "mammographic-mass", "features": MASS}
OWN = ("id", "reference", "latency_ms")


def errors(response, status):
    assert response.status_code == status
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return {(error["field"], error["code"]) for error in response.json()["errors"]}


def test_the_contracts_example(server):
    sent = CASE | {"model": "kmeans-knn-svm", "reference": "ACC-1042"}
    answer = server.client.post("/predict", json=sent).json()
    assert set(answer) == {
        *(*OWN, "task", "model", "model_version", "class", "probabilities", "threshold"),
        *("review", "scores", "imputed"),
    }
    assert uuid.UUID(answer["id"]).version == 7
    assert (answer["reference"], answer["class"]) == ("ACC-1042", "malignant")
    assert answer["imputed"] == {"density": "low"}
    assert answer["latency_ms"] > 0


def test_every_shipped_model_answers_its_example(server, catalog):
    for model in catalog.all_models():
        sent = {"task": model.task.name, "model": model.name, "features": model.task.example}
        answer = Prediction(**server.client.post("/predict", json=sent | {"explain": True}).json())
        positive, distance = model.task.classes[1], answer.scores.distance
        assert answer.model_version == model.version
        assert (answer.class_ == positive) == (answer.probabilities[positive] >= answer.threshold)
        assert sum(answer.probabilities.values()) == pytest.approx(1)
        assert "centroid" not in model.name or min(distance, key=distance.get) == answer.class_


@pytest.mark.parametrize(
    ("features", "band"),
    [
        ({"md": -13, "rnfl_sit_mean": 55}, "advanced"),
        ({"psd": 12, "rnfl_sit_mean": 55}, None),
        ({"md": 0, "psd": 1.4, "rnfl_sit_mean": 120}, None),
    ],
)
def test_md_band_needs_md_and_glaucoma(server, features, band):
    answer = server.client.post("/predict", json={"task": "glaucoma", "features": features}).json()
    assert answer.get("md_band") == band


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", "invalid_json"),
        (b"task=glaucoma", "invalid_json"),
        (b'{"task": "glaucoma", "features": {"age": NaN}}', "invalid_json"),
        (b'{"task": "glaucoma", "features": {"age": -Infinity}}', "invalid_json"),
        (b'{"task": "\xff"}', "invalid_json"),
        (b'{"task": "\\ud800"}', "invalid_json"),
        (b'{"task": "glaucoma", "features": {"md": 1, "m\\u0064": 2}}', "duplicate_key"),
    ],
)
def test_malformed_bodies(server, body, code):
    for route in ("/predict", "/predict/batch"):
        assert errors(server.client.post(route, content=body), 400) == {(None, code)}


def test_a_byte_order_mark_is_no_fault(server):
    assert server.client.post("/predict", content=json.dumps(CASE).encode("utf-8-sig")).is_success


def test_every_fault_is_named_at_once(server):
    features = {"birads": 6, "agee": 5, "age": "1,5", "shape": "square"}
    sent = CASE | {"model": "svm", "explain": "yes", "ref": 1, "features": features}
    assert errors(server.client.post("/predict", json=sent), 422) == {
        ("model", "unknown_model"),
        ("explain", "wrong_type"),
        ("ref", "unknown_field"),
        ("birads", "out_of_range"),
        ("agee", "unknown_field"),
        ("age", "not_a_number"),
        ("shape", "unknown_category"),
    }


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ([], {(None, "wrong_type")}),
        ({}, {("task", "missing"), ("features", "missing")}),
        (CASE | {"features": {}}, {("features", "too_few_features")}),
        (CASE | {"features": [5, 67]}, {("features", "wrong_type")}),
        (CASE | {"task": "lung"}, {("task", "unknown_task")}),
        (CASE | {"task": "glaucoma-staging"}, {("task", "no_model")}),
        (CASE | {"reference": "x" * 257}, {("reference", "too_long")}),
    ],
)
def test_unusable_requests(server, sent, expected):
    assert errors(server.client.post("/predict", json=sent), 422) == expected


def test_unknown_names_in_a_path_list_the_known_ones(server):
    task, model = server.client.get("/tasks/lung"), server.client.get("/tasks/glaucoma/models/svm")
    assert errors(task, 404) == {("task", "unknown_task")}
    assert errors(model, 404) == {("model", "unknown_model")}
    assert "breast-nuclei" in task.text
    assert "centroid-cosine" in model.text


def test_tasks_and_cards_come_from_the_served_files(server, catalog):
    tasks = {task["name"]: task for task in server.client.get("/tasks").json()["tasks"]}
    assert tasks.keys() == catalog.tasks.keys()
    assert tasks["glaucoma-staging"]["models"] == []
    assert tasks["glaucoma"] == server.client.get("/tasks/glaucoma").json()
    md = next(field for field in tasks["glaucoma"]["fields"] if field["name"] == "md")
    assert (md["unit"], md["min"], md["max"]) == ("dB", -40, 4)
    card = server.client.get("/tasks/glaucoma/models/additive").json()
    assert card["quality"] == catalog.model("glaucoma").card.quality.model_dump(mode="json")


def test_a_bad_case_keeps_its_place_in_a_batch(server):
    cases = [
        {"reference": "a", "features": MASS},
        {"reference": "b", "features": MASS | {"age": -1}},
        "c",
        {"reference": "d", "feature": MASS},
        {"reference": 5, "features": MASS},
        {"reference": "f", "features": MASS},
    ]
    sent = {"task": "mammographic-mass", "cases": cases}
    results = server.client.post("/predict/batch", json=sent).json()["results"]
    assert [result["reference"] for result in results] == ["a", "b", None, "d", None, "f"]
    assert [[error["code"] for error in result.get("errors", [])] for result in results] == [
        *([], ["out_of_range"], ["wrong_type"], ["unknown_field", "missing"], ["wrong_type"], [])
    ]
    assert server.client.post("/predict/batch", json=sent | {"cases": []}).json() == {"results": []}


def test_a_long_batch_keeps_its_order(server, catalog):
    data = public("breast-nuclei")
    cases = as_cases(data.task, data.values)
    sent = {"task": "breast-nuclei", "cases": [{"features": case} for case in cases]}
    results = server.client.post("/predict/batch", json=sent).json()["results"]
    assert len({result["id"] for result in results}) == len(cases)
    expected = answer_cases(catalog.model("breast-nuclei"), cases)
    assert same_answer(
        [r["probabilities"] for r in results], [e["probabilities"] for e in expected]
    )


def test_concurrent_callers_each_get_their_own_answer(server, catalog):
    asked = [
        (model, case if index % 7 else {})
        for model in (catalog.model("glaucoma"), catalog.model("breast-nuclei"))
        for index, case in enumerate(as_cases(model.task, generated(model.task, gaps=0.2).values))
    ]

    def ask(index):
        model, case = asked[index]
        sent = {"task": model.task.name, "features": case, "reference": str(index)}
        return server.client.post("/predict", json=sent | {"explain": index % 5 == 0}).json()

    with ThreadPoolExecutor(16) as pool:
        for index, answer in enumerate(pool.map(ask, range(len(asked)))):
            (alone,) = answer_cases(asked[index][0], [asked[index][1]], [index % 5 == 0])
            if isinstance(alone, Refused):
                assert answer["errors"][0]["code"] == alone.faults[0].code
            else:
                assert answer["reference"] == str(index)
                assert same_answer({k: v for k, v in answer.items() if k not in OWN}, alone)


def test_the_record_is_there_when_the_answer_is(server):
    answer = server.client.post("/predict", json=CASE).json()
    record = server.client.get(f"/predictions/{answer['id']}").json()
    assert (record["input"], record["result"]) == (MASS, answer)


def test_an_option_in_the_query_is_not_passed_over(server):
    response = server.client.post("/predict?model=kmeans-knn-svm", json=CASE)
    assert errors(response, 422) == {(None, "unexpected_query")}


def long_batch(name):
    cases = [
        {
            "reference": f"{name} {at}",
            "features": {"age": 40 + at % 50, "md": -8},
            "lesion": "x" * 60,
        }
        for at in range(1200)
    ]
    return {"task": "glaucoma", "cases": cases}


def test_a_long_batch_keeps_its_order_and_each_fault_its_place(server):
    sent = long_batch("ordered")
    sent["cases"][700]["side"], sent["cases"][1100]["features"]["age"] = "up", True
    results = server.client.post("/predict/batch", json=sent).json()["results"]
    assert [it["reference"] for it in results] == [it["reference"] for it in sent["cases"]]
    faults = {at: it["errors"][0]["field"] for at, it in enumerate(results) if "errors" in it}
    assert faults == {700: "side", 1100: "age"}
    alone = server.client.post("/predict", json={"task": "glaucoma", **sent["cases"][999]}).json()
    assert results[999]["probabilities"] == alone["probabilities"]


@pytest.mark.parametrize("at", [600, 1199])
def test_nothing_of_a_long_batch_is_stored_if_its_json_goes_wrong_later(server, at):
    reference = f'"reference": "refused {at}"'
    body = json.dumps(long_batch("refused")).replace(reference, f"{reference}, {reference}")
    response = server.client.post("/predict/batch", content=body)
    assert (response.status_code, response.json()["errors"][0]["code"]) == (400, "duplicate_key")
    stored = server.client.post("/predictions/search", json={"reference": "refused 0"})
    assert stored.json()["results"] == []
