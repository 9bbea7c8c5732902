import json

import orjson
import pytest

from models.answers.documents import answer_cases
from tests.support.audit import predictions
from tests.support.server import clinfer, serving

CASES = {
    "glaucoma": {"age": 61, "md": "-7.5", "psd": 6.1, "iop": None},
    "mammographic-mass": {"birads": "4B", "shape": "Irregular"},
}


def record(store, model, explain=False, edit=dict):
    features = CASES[model.task.name]
    [answer] = answer_cases(model, [features], [explain])
    result = orjson.dumps(edit(answer) | {"id": "x", "reference": None, "latency_ms": 0.1})
    fields = {"task": model.task.name, "model_version": model.version}
    entries = predictions(1, input=orjson.dumps(features), result=result, **fields)
    store.append(entries, {model.version: model.content})
    return entries[0].id


def replayed(place, *arguments):
    result = place.run("audit", "replay", *arguments)
    return result.exit_code, [json.loads(line) for line in result.stdout.splitlines()]


def test_every_model_replays_in_order(place, store, catalog):
    models = [model for task in CASES for model in catalog.models[task].values()]
    made = [record(store, model, explain) for explain in (False, True) for model in models]
    status, lines = replayed(place)
    assert (status, [(line["id"], line["matches"]) for line in lines]) == (
        0,
        [(id_, True) for id_ in made],
    )
    assert replayed(place, made[1].upper()) == (0, [lines[1]])
    assert len(replayed(place, "--task", "glaucoma")[1]) == 2 * len(catalog.models["glaucoma"])
    assert replayed(place, "no-such-id") == (1, [])


@pytest.mark.parametrize(("shift", "differences"), [(1e-12, []), (1e-8, ["threshold"])])
def test_numbers_are_compared_closely(place, store, catalog, shift, differences):
    model = catalog.model("glaucoma")
    record(store, model, edit=lambda a: a | {"threshold": a["threshold"] + shift})
    status, [line] = replayed(place)
    assert (status, line["differences"]) == (len(differences), differences)


def test_a_flag_may_be_reworded_but_not_changed(place, store, catalog):
    def flags(code=None):
        return lambda a: a | {"review": [{"code": code or f["code"]} for f in a["review"]]}

    model = next(
        model
        for task, features in CASES.items()
        for model in catalog.models[task].values()
        if answer_cases(model, [features])[0]["review"]
    )
    record(store, model, edit=flags())
    record(store, model, edit=flags("other"))
    assert [line["differences"] for line in replayed(place)[1]] == [[], ["review"]]


def test_another_model_file_is_not_used_in_its_place(place, store, catalog):
    record(store, catalog.model("glaucoma"))
    other = catalog.model("glaucoma", "centroid-cosine")
    store.database.run("UPDATE audit_models SET content = ?", other.content)
    status, [line] = replayed(place)
    assert (status, line["matches"]) == (1, False)
    assert "was changed" in line["error"]


def test_a_served_answer_replays_once_its_model_is_gone(place, catalog, tmp_path):
    file = tmp_path / "models" / "additive.json"
    file.parent.mkdir()
    file.write_bytes(catalog.model("glaucoma").content + b"\n")  # A version that is not shipped.
    settings = {"CLINFER_AUDIT": place.url or ""}
    with serving(tmp_path, "--models", file.parent, env=settings) as server:
        case = {"task": "glaucoma", "features": CASES["glaucoma"], "explain": True}
        answer = server.client.post("/predict", json=case).json()
    file.unlink()
    assert answer["model_version"] != catalog.model("glaucoma").version
    result = clinfer("audit", "replay", answer["id"], "--state", server.state, env=settings)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["answer"]["class"] == answer["class"]
