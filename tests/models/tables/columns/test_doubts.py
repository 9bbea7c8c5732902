"""A matched column may not be what it seems."""

import pytest

from models.tables.plan import Purpose
from tests.support.tables import as_csv, matched, questions, reader_of


def with_md(cells):
    return as_csv([["age", "MD"], *([60, cell] for cell in cells)])


@pytest.mark.parametrize("cells", [[0, 1], [1.5, 0.3, 7.2, 12.5]], ids=["flag", "other sign"])
def test_the_right_heading_over_the_wrong_values(model, cells):
    content = with_md(cells * 10)
    assert [question.code for question in questions(model, content)] == ["unlike_field"]
    assert questions(model, content, map=["MD=md"]) == []


def test_absent_cannot_be_said_of_a_column_that_is_read(model):
    assert questions(model, "age,md\n60,-1\n", absent=["md"])[0].code == "not_absent"
    assert questions(model, "age,md\n60,-1\n", absent=["dm"])[0].code == "bad_option"


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        ([3.5, 9.2], ["unlike_field"]),
        ([1.2, 3.8, 0.4, 7.5, 2.2], ["unlike_field"]),
        ([9.2], []),  # Its row fails, and no other is at stake.
        ([0.5, 1.1, 999], []),
        ([-3.5, -1.0, 9.2], []),
    ],
)
def test_a_few_rows_can_show_the_other_sign(model, cells, codes):
    assert [question.code for question in questions(model, with_md(cells))] == codes


def test_the_word_for_a_side_is_never_a_fields_name(model):
    content = "age,Tryck hö,Tryck vä,MD hö,MD vä\n60,15,30,-1,-9\n"
    (question,) = questions(model, content, map=["Tryck hö=iop", "MD vä=md"], absent=["all"])
    assert "side:hö=right" in question.message


def test_a_label_is_not_given_to_both_eyes_beside_an_affected_one(model):
    content = "age,Affected eye,MD OD,MD OS,label\n60,OS,-1,-9,glaucoma\n"
    (question,) = questions(model, content, Purpose.LABELLED)
    assert (question.field, question.choices) == ("Affected eye", ("side",))
    (cases,) = reader_of(model, content, Purpose.LABELLED, map=["Affected eye=side"])
    assert [identity.side for identity in cases.subjects.identities] == ["left"]
    assert questions(model, content, Purpose.LABELLED, ignore=["Affected eye"]) == []
    assert questions(model, content) == []


@pytest.mark.parametrize(("heading", "cell"), [("", ""), (",MD OS", ",-9")], ids=["one", "both"])
def test_a_column_matched_by_hand_is_not_given_to_the_other_eye(model, heading, cell):
    content = f"age,IOP OD,IOP vas,MD OD{heading}\n60,15,30,-1{cell}\n"
    (question,) = questions(model, content, map=["IOP vas=iop"], absent=["all"])
    assert (question.field, question.code) == ("IOP vas", "no_side")


def test_and_is_read_once_its_side_is_said(model):
    content = "age,IOP OD,IOP vas,MD OD,MD OS\n60,15,30,-1,-9\n"
    read = matched(model, content, map=["IOP vas=iop:left", "IOP OD=iop"])
    assert (read["iop:right"], read["iop:left"]) == ("IOP OD", "IOP vas")
