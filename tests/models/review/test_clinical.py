"""The shipped models' answers agree with medicine."""

import csv

import pytest

from models.answers.documents import Refused, answer_cases
from tests.support.data import outside_file
from tests.support.models import messages

FIELD = {"age": 52, "iop": 15, "md": -0.4, "psd": 1.6, "ght": "within-limits", "cct": 555}
QUADRANTS = {"rnfl_superior": 128, "rnfl_inferior": 134, "rnfl_temporal": 76}
EYE = FIELD | QUADRANTS
MASS = {"age": 35, "shape": "oval", "margin": "circumscribed", "density": "low"}


def every_models_answer(catalog, task, case):
    return [answer_cases(model, [case])[0] for model in catalog.models[task].values()]


@pytest.mark.parametrize(
    "thin", [{"rnfl_superior": 80}, {"rnfl_inferior": 85}, {"rnfl_temporal": 37}]
)
def test_a_mean_does_not_hide_a_thin_quadrant(catalog, thin):
    (calm,) = answer_cases(catalog.model("glaucoma"), [EYE])
    assert (calm["class"], messages(calm, "case")) == ("healthy", {})
    for answer in every_models_answer(catalog, "glaucoma", EYE | thin):
        if answer["class"] == "healthy":
            assert next(iter(thin)) in messages(answer, "case")["not_ruled_out"]


@pytest.mark.parametrize(
    ("eye", "disagrees"),
    [
        (EYE | {"md": -16, "psd": 13, "ght": "outside-limits"}, True),
        (FIELD | {"md": -20, "rnfl_sit_mean": 92}, True),
        (FIELD | {"rnfl_sit_mean": 50}, True),
        (FIELD | {"md": -16, "psd": 13, "rnfl_sit_mean": 60}, False),
        # One thin quadrant accounts for the field, though the mean is normal.
        (EYE | {"md": -13, "psd": 13, "rnfl_superior": 150, "rnfl_inferior": 70}, False),
    ],
)
def test_examinations_that_disagree_are_flagged(catalog, eye, disagrees):
    for answer in every_models_answer(catalog, "glaucoma", eye):
        assert messages(answer, "case").get("atypical", "").count("disagree") == disagrees


@pytest.mark.parametrize(("task", "case"), [("glaucoma", EYE), ("mammographic-mass", MASS)])
@pytest.mark.parametrize(("age", "flagged"), [(9, True), (17.9, True), (18, False), (None, False)])
def test_a_child_is_outside_the_intended_use(catalog, task, case, age, flagged):
    for answer in every_models_answer(catalog, task, case | {"age": age}):
        assert ("for adults" in messages(answer, "case").get("atypical", "")) == flagged


@pytest.mark.parametrize(
    ("result", "scored_as"),
    [
        ("General Reduction of Sensitivity", None),
        ("abnormally high sensitivity", None),
        ("Borderline/General Reduction", "borderline"),
    ],
)
def test_a_hemifield_result_that_the_cohort_lacks_is_accepted_and_flagged(
    catalog, result, scored_as
):
    model = catalog.model("glaucoma")
    answer, plain = answer_cases(model, [EYE | {"ght": result}, EYE | {"ght": scored_as}])
    assert answer["probabilities"] == plain["probabilities"]
    assert answer["imputed"] == plain["imputed"]
    assert messages(answer, "case")["atypical"].startswith("ght: the model")


def test_a_result_that_is_not_scored_does_not_count_as_a_field(catalog):
    (answer,) = answer_cases(catalog.model("glaucoma"), [{"age": 60, "ght": "general-reduction"}])
    assert isinstance(answer, Refused)
    assert [fault.code for fault in answer.faults] == ["too_few_features"]


def test_subcategories_move_the_threshold_and_never_the_probability(catalog):
    cases = [MASS | {"birads": grade} for grade in (4, "4a", "4B", "4C")]
    for name, model in catalog.models["mammographic-mass"].items():
        answers = answer_cases(model, cases)
        assert len({answer["probabilities"]["malignant"] for answer in answers}) == 1
        plain, a, b, c = (answer["threshold"] for answer in answers)
        assert (plain == a > b > c == 0) if name == "additive" else (plain == a == b == c)


@pytest.mark.parametrize(("grade", "least_risk"), [(4, 0), ("4A", 0), ("4C", 0.1), (5, 0.5)])
@pytest.mark.parametrize("age", [20, 45, 85])
def test_no_answer_quietly_overrules_the_radiologist(catalog, grade, least_risk, age):
    for answer in every_models_answer(
        catalog, "mammographic-mass", MASS | {"birads": grade, "age": age}
    ):
        risk, flags = answer["probabilities"]["malignant"], messages(answer, "case")
        assert (answer["class"] == "malignant") == (risk >= answer["threshold"])
        assert ("the radiologist" in flags.get("atypical", "")) == (risk < least_risk)
        if answer["class"] == "benign":
            assert "biopsy is indicated" in flags["not_ruled_out"]
            assert answer["model"] != "additive" or not least_risk


def answers_by_reference(catalog, task):
    with outside_file("CLINFER_CASES_DIR", f"clinical/{task}.csv").open() as file:
        cases = {row.pop("reference"): row for row in csv.DictReader(file)}
    return dict(zip(cases, answer_cases(catalog.model(task), [*cases.values()]), strict=True))


def test_textbook_eyes(catalog):
    eyes = answers_by_reference(catalog, "glaucoma")
    risk = {name: answer["probabilities"]["glaucoma"] for name, answer in eyes.items()}
    assert risk["hemifield-normal"] <= risk["hemifield-borderline"] <= risk["hemifield-outside"]
    assert risk["cornea-470"] >= risk["cornea-530"]
    for name, words in {
        "focal-loss": "abnormal rnfl_inferior",
        "field-loss-normal-nerve": "examinations disagree",
        "general-reduction": "scored the eye without it",
        "high-sensitivity": "scored the eye without it",
        "child": "for adults",
    }.items():
        assert words in " ".join(messages(eyes[name], "case").values())


def test_textbook_masses(catalog):
    masses = answers_by_reference(catalog, "mammographic-mass")
    assert masses["4c"]["class"] == masses["5"]["class"] == "malignant"
    assert len({masses[grade]["threshold"] for grade in ("4a", "4b", "4c")}) == 3
    assert "biopsy" in messages(masses["4a"], "case")["not_ruled_out"]
