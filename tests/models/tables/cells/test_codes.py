import io

import numpy as np
import pytest

from models.tables.cases import CaseReader
from models.tables.cells.codes import LEFT_OUT, NO_CLASS
from models.tables.options import ReadOptions
from models.tables.plan import Purpose
from models.tasks.task import find_task
from tests.support.tables import answers, questions, reader_of, scored

PLAIN = "age;iop;md;ght;cct\n60;;-30;ONL;\n99;15;-1,5;;540\n"
CODED = "age;iop;md;ght;cct\n60;n.d.;< -30;außerhalb;999,0\n99;15;-1,5;9;540\n"


def test_options_say_what_a_sites_cells_mean(model):
    assert all(row["error"] for row in scored(model, CODED))
    missing, value = ["N.D.", "999", "iop=99"], ["md:<-30=-30", "ght:AUßERHALB=ONL", "ght:9="]
    assert answers(scored(model, CODED, missing=missing, value=value)) == answers(
        scored(model, PLAIN)
    )


def test_a_task_file_says_the_same(model):
    task = model.task.model_dump()
    fields = {field["name"]: field for field in task["fields"]}
    fields["iop"]["missing"], fields["cct"]["missing"], fields["ght"]["missing"] = (
        ["n.d."],
        [999],
        [9],
    )
    fields["md"]["spellings"] = {"<-30": -30}
    fields["ght"]["categories"]["outside-limits"].append("außerhalb")
    (coded,) = CaseReader(type(model.task)(**task), io.BytesIO(CODED.encode()), ReadOptions())
    (plain,) = reader_of(model, PLAIN)
    assert not coded.checked.faults
    np.testing.assert_array_equal(coded.checked.values, plain.checked.values)


def test_a_sites_number_codes_can_be_swapped(catalog):
    content, value = "age,birads\n60,1\n60,2\n", ["birads:1=2", "birads:2=4C"]
    (cases,) = reader_of(catalog.model("mammographic-mass"), content, value=value)
    birads = find_task("mammographic-mass").field("birads")
    assert [birads.as_sent(number) for number in cases.checked.given[:, 0]] == [2, "4C"]


@pytest.mark.parametrize("value", ["ght:x=purple", "iop:x=high", "pulse:x=1", "x=1", "side:1=up"])
def test_a_meaning_that_cannot_be_is_refused(model, value):
    assert questions(model, PLAIN, value=[value])[0].option == "value"


def test_a_number_for_missing_is_still_somebodys_id(model):
    (cases,) = reader_of(model, "patient,age,md\n999,60,-1\n", Purpose.UPLOAD, missing=["999"])
    assert cases.subjects.identities[0].patient == "999"


def test_a_class_is_left_out_on_purpose_and_a_faulty_row_keeps_its_own(model):
    content = "age,md,label\n600,-1,Suspect\n600,-1,POAG\n60,-1,0.0\n60,-1,odd\n"
    classes = ["suspect=", "poag=glaucoma", "0=healthy"]
    (cases,) = reader_of(model, content, Purpose.LABELLED, classes=classes)
    assert cases.subjects.labels.tolist() == [LEFT_OUT, 1, 0, NO_CLASS]
    assert sorted(cases.checked.faults) == [1, 3]
