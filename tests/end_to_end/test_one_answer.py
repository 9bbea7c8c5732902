"""One case gets the same class, probabilities and flags through every interface."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli.main import cli
from models.review.flags import CODES
from tests.support import ehr
from tests.support.tables import as_csv, rows_of


def values_of(field):
    if field.categories:
        return st.sampled_from([*field.categories, *field.qualified])
    low, high = map(int, field.limits)
    if field.whole:
        return st.sampled_from([*range(low, high + 1), *field.qualified])
    return st.integers(low * 10, high * 10).map(lambda tenths: tenths / 10)


@st.composite
def cases_of(draw, task):
    """The task's example with some values changed, some left out, and parts for a mean."""
    case = dict(task.example)
    for field in draw(st.lists(st.sampled_from(task.fields), max_size=4)):
        case[field.name] = draw(values_of(field))
    for field in task.fields:
        if field.mean_of and draw(st.booleans()):
            del case[field.name]
            case |= {part: draw(values_of(task.field(part))) for part in field.mean_of}
    spare = [name for name in task.field_names if name not in task.needs_one_of[:1]]
    absent = draw(st.lists(st.sampled_from(spare), max_size=2))
    return {name: value for name, value in case.items() if name not in absent}


def of_json(answer):
    """Its class, probabilities and flags."""
    flags = {(flag["code"], flag["about"]) for flag in answer["review"]}
    return answer["class"], [round(p, 9) for p in answer["probabilities"].values()], flags


def assert_row_agrees(task, row, answer):
    name, probabilities, flags = of_json(answer)
    assert row["class"] == name
    assert [float(row[f"probability_{c}"]) for c in task.classes] == pytest.approx(
        probabilities, abs=1e-8
    )
    assert set(row["review"].split("; ")) - {""} == {code for code, _ in flags}
    of_case = {code for code, about in flags if about == "case"}
    assert set(row["review_case"].split("; ")) - {""} == of_case


def assert_fhir_agrees(server, task, case, answer):
    reply = ehr.Reply(server.client, ehr.form(case), task.name)
    (assessment,) = reply.assessments
    stored = server.client.get(f"/predictions/{assessment['id']}").json()["result"]
    assert of_json(stored) == of_json(answer)
    percent = assessment["prediction"][0]["probabilityDecimal"]
    assert percent == pytest.approx(100 * answer["probabilities"][task.classes[1]], abs=0.01)
    assert all(code in json.dumps(assessment) for code, _ in of_json(answer)[2])


def assert_measures_agree(task, report, answers):
    """Every case is labelled diseased."""
    overall = report["local"]["overall"]
    positive = np.mean([answer["class"] == task.classes[1] for answer in answers])
    risks = np.array([answer["probabilities"][task.classes[1]] for answer in answers])
    assert overall["sensitivity"]["value"] == pytest.approx(positive, abs=1e-4)
    if not task.horizon_months:  # With one, a file of events alone gets no Brier score.
        assert overall["brier"]["value"] == pytest.approx(np.mean((1 - risks) ** 2), abs=1e-4)
    for code in CODES:
        share = np.mean([code in [flag["code"] for flag in a["review"]] for a in answers])
        assert overall["flag_rates"][code] == pytest.approx(share, abs=1e-4)


def run(*arguments):
    result = CliRunner().invoke(cli, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(
    "name", ["glaucoma", "mammographic-mass", "breast-cytology", "breast-prognosis"]
)
@settings(max_examples=6)
@given(data=st.data())
def test_every_interface_gives_one_answer(server, catalog, tmp_path_factory, name, data):
    task = catalog.task(name)
    cases = data.draw(st.lists(cases_of(task), min_size=3, max_size=5, unique_by=str))
    answers = [
        server.client.post("/predict", json={"task": name, "features": case}).json()
        for case in cases
    ]
    sent = {"task": name, "cases": [{"features": case} for case in cases]}
    batched = server.client.post("/predict/batch", json=sent).json()["results"]
    assert list(map(of_json, batched)) == list(map(of_json, answers))

    file = tmp_path_factory.mktemp("cases") / "cases.csv"
    rows = [[*map(case.get, task.input_names), task.classes[1]] for case in cases]
    file.write_text(as_csv([[*task.input_names, "label"], *rows]))
    upload = server.client.post("/predict/file", params={"task": name}, content=file.read_bytes())
    for table in (upload.text, run("score", name, file)):
        for row, answer in zip(rows_of(table), answers, strict=True):
            assert_row_agrees(task, row, answer)
    report = run("evaluate", name, file, "--json", *["--followed-up"] * bool(task.horizon_months))
    assert_measures_agree(task, json.loads(report), answers)
    for case, answer in zip(cases, answers, strict=True):
        assert_fhir_agrees(server, task, case, answer)
