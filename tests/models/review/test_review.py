import numpy as np
import pytest

from models.answers.documents import answer_cases
from tests.support.data import as_cases, public
from tests.support.models import messages

HEALTHY_EYE = {
    "age": 45,
    "iop": 15,
    "md": -0.3,
    "psd": 1.5,
    "ght": "within-limits",
    "cct": 560,
    "rnfl_sit_mean": 112,
}


def ask(model, features):
    """The class, and the flags about the case."""
    (answer,) = answer_cases(model, [features])
    return answer["class"], messages(answer, "case")


def without(features, *names):
    return {name: value for name, value in features.items() if name not in names}


def test_a_clear_case_has_no_flag_about_it(catalog):
    assert ask(catalog.model("glaucoma"), HEALTHY_EYE) == ("healthy", {})


@pytest.mark.parametrize(
    ("absent", "named"), [(("md", "psd", "ght"), "visual-field"), (("rnfl_sit_mean",), "RNFL")]
)
def test_glaucoma_is_not_ruled_out_without_both_examinations(catalog, absent, named):
    for model in catalog.models["glaucoma"].values():
        answer, flags = ask(model, without(HEALTHY_EYE, *absent))
        assert answer == "healthy"
        assert named in flags["not_ruled_out"]
        assert "not_ruled_out" not in ask(model, without(HEALTHY_EYE, "md", "psd"))[1]


def test_no_mass_is_ruled_out(catalog):
    calm = {"birads": 3, "age": 30, "shape": "oval", "margin": "circumscribed", "density": "low"}
    for model in catalog.models["mammographic-mass"].values():
        (answer,) = answer_cases(model, [calm])
        assert answer["class"] == "benign"
        assert "2%" in messages(answer, "model")["not_ruled_out"]
        assert "not_ruled_out" not in messages(answer, "case")


def test_every_recurrence_answer_says_how_little_it_rests_on(catalog):
    data = public("breast-recurrence")
    for model in catalog.models["breast-recurrence"].values():
        assert "only 29 patients" in model.card.warnings[0]
        for answer in answer_cases(model, as_cases(data.task, data.values)):
            assert "29 with recurrence" in messages(answer, "model")["ambiguous"]


def test_an_area_that_does_not_fit_the_radius_is_named(catalog):
    model = catalog.model("breast-nuclei")
    example = model.task.example
    assert "atypical" not in ask(model, example)[1]
    _, flags = ask(model, example | {"area_mean": example["area_mean"] * 1.5})
    assert "given the other fields: area_mean." in flags["atypical"]


@pytest.mark.parametrize(("name", "value"), [("rnfl_sit_mean", 0.11), ("iop", 2), ("cct", 900)])
def test_a_value_in_another_unit_is_named_and_not_repeated(catalog, name, value):
    _, flags = ask(catalog.model("glaucoma"), HEALTHY_EYE | {name: value})
    assert name in flags["atypical"]
    assert str(value) not in flags["atypical"]


def test_swapped_columns_are_noticed(catalog):
    data, predictor = public("breast-nuclei"), catalog.model("breast-nuclei").predictor
    swapped = data.values.copy()
    swapped[:, [0, 1]] = swapped[:, [1, 0]]
    differ = np.abs(np.log(swapped[:, 0] / swapped[:, 1])) > 0.2
    assert predictor.predict(swapped[differ]).flagged("atypical").all()


def test_ambiguous_is_any_plausible_set_but_the_answer_alone(catalog):
    seen = set()
    for task in ("breast-cytology", "glaucoma"):
        found = catalog.model(task).predictor.predict(public(task).values)
        for plausible, answer, flagged in zip(
            found.plausible, found.answer, found.flagged("ambiguous"), strict=True
        ):
            members = set(np.flatnonzero(plausible))
            assert flagged == (members != {answer})
            seen.add(len(members))
    assert seen == {0, 1, 2}


@pytest.mark.parametrize("sign", [{"md": -28}, {"iop": 60}, {"ght": "outside-limits"}, {"iop": 24}])
def test_no_model_calls_an_eye_healthy_in_silence_over_a_warning_sign(catalog, sign):
    for model in catalog.models["glaucoma"].values():
        answer, flags = ask(model, HEALTHY_EYE | sign)
        assert answer == "glaucoma" or f"abnormal {next(iter(sign))}" in flags["not_ruled_out"]


def test_one_high_grade_is_never_benign_in_silence(catalog):
    for model in catalog.models["breast-cytology"].values():
        calm = dict.fromkeys(model.task.field_names, 1)
        assert ask(model, calm) == ("benign", {})
        for name in calm:
            answer, flags = ask(model, calm | {name: 8})
            assert answer == "malignant" or name in flags["not_ruled_out"]


def test_a_slip_in_one_quadrant_does_not_hide_in_their_mean(catalog):
    quadrants = {"rnfl_superior": 40, "rnfl_inferior": 35, "rnfl_temporal": 255}
    _, flags = ask(catalog.model("glaucoma"), without(HEALTHY_EYE, "rnfl_sit_mean") | quadrants)
    assert "range: rnfl_temporal." in flags["atypical"]


def test_a_flag_names_its_fields_for_programs_and_for_people(catalog):
    eye = HEALTHY_EYE | {"ght": "outside-limits"}
    (answer,) = answer_cases(catalog.model("glaucoma"), [eye])
    of_case, of_model = (flag for flag in answer["review"] if flag["code"] == "not_ruled_out")
    assert (of_case["about"], of_case["fields"]) == ("case", ["ght"])
    assert of_case["display"].endswith("an abnormal Glaucoma hemifield test.")
    assert (of_model["about"], of_model["fields"]) == ("model", [])
