import pytest
from sklearn.datasets import load_breast_cancer

from models.errors import InputError
from models.tables.headings import Headings
from models.tables.options import ReadOptions
from models.tasks.task import find_task


def match(header, task="glaucoma", **options):
    return Headings(find_task(task), ReadOptions(**options)).match(header, labelled=True)


def refused(header, **options):
    with pytest.raises(InputError) as error:
        match(header, **options)
    (fault,) = error.value.faults
    return fault


@pytest.mark.parametrize(
    ("heading", "field"),
    [
        *[(" IOP ", "iop"), ("IOP (mm Hg)", "iop"), ("iop_mmhg", "iop"), ("Age [yrs]", "age")],
        *[("CCT (um)", "cct"), ("CCT\n(μm)", "cct"), ("Mean deviation (MD)", "md")],
        *[("Ocular-Pressure", "iop"), ("RNFL SIT Mean", "rnfl_sit_mean"), ("Age (0-125)", "age")],
    ],
)
def test_a_heading_is_known_however_it_is_typed(heading, field):
    assert match([heading]).fields == {field: 0}


def test_scikit_learn_and_kaggle_spellings_of_wdbc():
    names = find_task("breast-nuclei").field_names
    kaggle = [name.replace("concave_points", "concave points") for name in names]
    for header in (load_breast_cancer().feature_names.tolist(), kaggle):
        assert match(header, "breast-nuclei").fields == {name: n for n, name in enumerate(names)}


@pytest.mark.parametrize(
    "heading", ["ipo", "IOP left", "PatientAge", "cct_mm", "pds", "dm", "agee"]
)
def test_a_likely_misspelling_is_never_passed_over(heading):
    fault = refused([heading])
    assert (fault.field, fault.code) == (heading, "unknown_field")
    assert f"--map '{heading}=" in fault.message
    assert match([heading], ignore=[heading]).fields == {}
    assert match([heading], map=[f"{heading}=iop"]).fields == {"iop": 0}


def test_other_columns_are_left_alone():
    header = ["id", "Name", "eye", "notes", "sex", "date", "", "IOP", "IOP last year", "site"]
    assert match(header).fields == {"iop": 7}


def test_another_unit_is_refused_until_the_user_vouches_for_it():
    assert refused(["cct (mm)"]).code == "wrong_unit"
    assert match(["cct (mm)"], map=["cct (mm)=cct"]).fields == {"cct": 0}


def test_two_columns_for_one_field():
    assert "--ignore 2" in refused(["iop", "Ocular pressure"]).message
    assert match(["iop", "iop"], ignore=["1"]).fields == {"iop": 1}
    assert match(["iop", "corrected"], map=["corrected=iop"]).fields == {"iop": 1}


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"map": ["pressure=iop"]}, "unknown_column"),
        ({"ignore": ["pressure"]}, "unknown_column"),
        ({"map": ["age=years"]}, "unknown_field"),
        ({"map": ["age"]}, "bad_option"),
    ],
)
def test_an_option_that_does_nothing_is_an_error(options, code):
    assert refused(["age"], **options).code == code


def test_the_label_and_patient_by_their_usual_headings():
    found = match(["id", "Patient ID", "Diagnosis", "age"])
    assert (found.patient, found.label) == (1, 2)
    assert "--map 'Pateint=patient'" in refused(["Pateint", "age", "patient sex"]).message
    assert match(["age", "class", "model_version"]).label is None
