"""No field is imputed while a column that could be it goes unread."""

import shlex

import numpy as np
import pytest

from tests.support.tables import as_csv, matched, questions, scored


def with_column(heading, cells, lacking):
    """Eyes with every field but one, and another column."""
    eye = {"age": 60, "iop": 17, "md": -2.5, "psd": 2.1, "ght": "WNL", "cct": 540}
    eye["rnfl_sit_mean"] = 95
    del eye[lacking]
    return as_csv([[*eye, heading], *([*eye.values(), cell] for cell in cells)])


@pytest.mark.parametrize(
    ("heading", "cells", "field"),
    [
        ("GAT", [15, 31], "iop"),
        ("Augendruck", ["15 mmHg", "n.d.", "n.d.", "n.d."], "iop"),
        ("眼压", ["14,5", "22,0"], "iop"),
        ("Pachy", [545, 9999, 9999, 530], "cct"),
        ("Mean Dev", [-9.5, -0.5], "md"),
        ("Mittlerer Defekt", [9.5, 0.5, 12.25], "md"),
        ("Pattern SD", [1.9], "psd"),
        ("PSA", [1.9], "psd"),
        ("Halbfeld", ["ONL", "WNL", "unklar"], "ght"),
        ("Alter", ["60 yrs", "71 yrs"], "age"),
        ("", [61, 48], "age"),
    ],
)
def test_a_column_whose_values_fit_is_asked_about(model, heading, cells, field):
    content, name = with_column(heading, cells, field), heading or "column 7"
    (question,) = questions(model, content)
    assert (question.field, question.column, question.choices) == (name, 7, (field,))
    assert f"={field}" not in question.message
    assert "--" not in question.display
    assert matched(model, content, map=[f"{name}={field}"])[field] == name
    for settled in ({"ignore": [name]}, {"absent": [field]}, {"absent": ["all"]}):
        assert field not in matched(model, content, **settled)


@pytest.mark.parametrize("lacking", ["age", "iop", "md", "psd", "ght", "cct", "rnfl_sit_mean"])
@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        *[("id", [17, 60, 545]), ("Case no", [17, 60]), ("reference", [17, 60])],
        *[("x", range(1, 41)), ("Akte", ["0017", "0060"]), ("Datum", ["01.11.2026"])],
        *[("Tag", ["2026-11-01", "17.11.26"]), ("sex", [0, 1, 1]), ("visit", [1, 2, 1, 3])],
        *[("label", [0, 1]), ("Notes", ["seen twice", "dry eye"]), ("IOP method", ["GAT"])],
        *[
            ("Platelets", [250_000]),
            ("Empty", [None]),
            ("Weight (kg)", [71]),
            ("VFI", ["97%"]),
            ("threshold", [1.9]),
        ],
    ],
)
def test_a_file_that_merely_lacks_a_field_has_no_question(model, lacking, heading, cells):
    assert questions(model, with_column(heading, cells, lacking)) == []


def test_many_values_are_judged_by_training_and_not_by_the_limits(model):
    heights = np.random.default_rng(0).normal(170, 9, 40).round().tolist()
    assert questions(model, with_column("Height", heights, "rnfl_sit_mean")) == []


@pytest.mark.parametrize("heading", ["ipo", "IOPP", "ocular presure"])
def test_only_a_slip_of_the_keyboard_is_advised_by_name(model, heading):
    (question,) = questions(model, with_column(heading, [15], "iop"))
    assert f"--map '{heading}=iop'" in question.message


def test_a_heading_that_sounds_right_is_asked_about_whatever_its_values(model):
    (question,) = questions(model, with_column("cct_mm", [0.54], "cct"))
    assert (question.fields, question.choices) == (("cct",), None)


@pytest.mark.parametrize(
    ("task", "content", "field"),
    [
        ("glaucoma", "age,md,Mean RNFL\n61,-2.1,84\n", "rnfl_sit_mean"),
        ("glaucoma", "age,md,rnfl_average (um)\n61,-2.1,84\n", "rnfl_sit_mean"),
        ("glaucoma", "age,psd,Mean Defect OD\n61,2.1,1.5\n", "md"),
        ("mammographic-mass", "age,birads,breast_density\n61,4,high\n", "density"),
    ],
)
def test_a_false_friend_gets_its_reason_and_no_advice_to_match_it(catalog, task, content, field):
    model = catalog.model(task)
    (question,) = questions(model, content)
    assert any(why in question.message for why in model.task.field(field).false_friends.values())
    assert "--map" not in question.message
    assert scored(model, content, absent=[field])[0]["class"]


def test_a_column_that_fills_far_down_the_file_is_asked_about(model, monkeypatch):
    monkeypatch.setattr("models.tables.files.text.chunk_rows", lambda _: 4)
    (question,) = questions(model, with_column("Pachy", [None] * 9 + [545], "cct"))
    assert question.choices == ("cct",)


def test_an_empty_column_does_not_stand_for_its_field(model):
    (question,) = questions(model, "age,md,cct,Pachy\n" + "60,-1.5,,545\n" * 12)
    assert question.choices == ("cct",)


@pytest.mark.parametrize("cells", [[0, 1], [1.5, 0.3, 7.2, 12.5]], ids=["flag", "other sign"])
def test_the_right_heading_over_the_wrong_values(model, cells):
    content = with_column("MD", cells * 10, "md")
    assert [question.code for question in questions(model, content)] == ["unlike_field"]
    assert questions(model, content, map=["MD=md"]) == []


def test_absent_cannot_be_said_of_a_column_that_is_read(model):
    assert questions(model, "age,md\n60,-1\n", absent=["md"])[0].code == "not_absent"
    assert questions(model, "age,md\n60,-1\n", absent=["dm"])[0].code == "bad_option"


def test_advice_can_be_pasted_into_a_shell(model):
    (question,) = questions(model, with_column("Doc's $(reading)", [545], "cct"))
    words = shlex.split(question.message[question.message.index("--ignore") :])
    assert words[1] == "Doc's $(reading),"
