import io

import pytest

from models.identity import ANONYMOUS
from models.tables.cases import CaseReader
from models.tables.options import ReadOptions
from models.tables.plan import Purpose
from models.tasks.field import Field
from models.tasks.task import Task
from tests.support.tables import matched, questions, reader_of


def test_what_was_read_is_told_with_what_was_not(model):
    content = "Clinic list\nid,Age,Notes,IOP,IOP last year,MD,\n1,60,none,17,18,-2,\n"
    assert reader_of(model, content, absent=["all"]).reading().lines() == [
        "Read: age from 'Age', iop from 'IOP', md from 'MD'.",
        "Not read: 'id', 'Notes', 'IOP last year'.",
        "No column, so imputed in every row: psd, ght, cct, rnfl_sit_mean.",
        "Passed over 1 row above the table.",
    ]


def test_another_unit_is_refused_until_the_user_vouches_for_it(model):
    content = "age,md,cct (mm)\n60,-2,540\n"
    assert [question.code for question in questions(model, content)] == ["wrong_unit"]
    assert matched(model, content, map=["cct (mm)=cct"])["cct"] == "cct (mm)"


def test_two_columns_for_one_field(model):
    content = "iop,Ocular pressure,md\n15,16,-2\n"
    assert "--ignore 'column 2'" in questions(model, content)[0].message
    assert matched(model, content, ignore=["1"])["iop"] == "Ocular pressure"
    assert matched(model, content, map=["2=iop"], absent=["all"])["iop"] == "Ocular pressure"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"map": ["pressure=iop"]}, "unknown_column"),
        ({"ignore": ["pressure"]}, "unknown_column"),
        ({"missing": ["pressure=0"]}, "unknown_column"),
        ({"map": ["iop=years"]}, "unknown_field"),
        ({"map": ["iop=iop:upper"]}, "unknown_field"),
        ({"map": ["age"]}, "bad_option"),
    ],
)
def test_an_option_that_does_nothing_is_an_error(model, options, code):
    assert questions(model, "age,md,iop\n60,-2,17\n", **options)[0].code == code


def test_a_number_that_is_also_a_heading_is_refused(model):
    content = "age,md,x,3\n60,-2,17,19\n"
    (question,) = questions(model, content, map=["3=iop"])
    assert question.choices == ("column 3", "column 4")
    assert matched(model, content, map=["column 3=iop"], absent=["all"])["iop"] == "x"


def test_the_label_and_patient_by_their_usual_headings(model):
    def labelled(header, row):
        return model, f"age,md,{header}\n60,-2,{row}\n", Purpose.LABELLED

    columns = matched(*labelled("id,Patient ID,Diagnosis", "1,A,healthy"))
    assert (columns["patient"], columns["label"]) == ("Patient ID", "Diagnosis")
    assert (
        "--map 'Pateint=patient'" in questions(*labelled("Pateint,label", "A,healthy"))[0].message
    )
    assert questions(*labelled("class,model_version", "healthy,abc"))[0].code == "no_label"


def test_a_sites_field_may_be_called_as_a_role_is():
    fields = [Field(name=name, label=name, min=0, max=99) for name in ("months", "left_ef")]
    task = Task(name="site", title="Site", classes=["a", "b"], fields=fields)
    (cases,) = CaseReader(
        task, io.BytesIO(b"Left EF,months\n55,6\n"), ReadOptions(), Purpose.UPLOAD
    )
    assert (cases.checked.values.tolist(), cases.subjects.identities) == ([[6, 55]], [ANONYMOUS])
