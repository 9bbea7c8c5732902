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
        ("Abweichung", ["-5.21 dB P<0.5%", "-1.2 dB", "-9.4 (p<1%)"], "md"),
        ("Tensio", ["18 @ 10:30", "24 @ 09:05"], "iop"),
        ("Hornhautdicke (mm)", [0.541, 0.502, 0.577, 0.533], "cct"),
        ("Halbfeldtest", ["normal", "außerhalb"], "ght"),
        ("Hémichamp", ["dans les limites normales", "hors limites"], "ght"),
        ("半视野", ["正常", "临界", "异常"], "ght"),
        ("", [61, 48], "age"),
        ("Halbfeld", [1, 3, 2, 1, 99], "ght"),
        ("Puolikenttä", ["rajoissa", "rajatapaus", "poikkeava"], "ght"),
        ("Alter", [4, 9, 7, 11, 6, 8, 12, 5, 10, 7, 6], "age"),
        ("Pachy", range(700, 780, 7), "cct"),
        ("Druck", range(52, 76, 2), "iop"),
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
            ("CDR", [0.3, 0.85, 0.7, 0.55, 0.9]),
            ("logMAR", [0.1, -0.1, 0.3, 0.0, 0.5, 0.2] * 2),
            ("Seen", ["14 May 2026", "21 Jun 2026"]),
            ("Clinic", ["North", "South", "East"] * 9),
            ("性别", ["男", "女"]),
            ("Tropfen", [0, 1, 1, 0]),
            ("False POS %", [12, 18]),
            ("weight_kg", [71]),
            ("Type", ["normal tension", "open angle"]),
            ("Letter", ["formal", "informal"]),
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
        ("mammographic-mass", "age,birads,Left breast density\n61,4,high\n", "density"),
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


def test_advice_can_be_pasted_into_a_shell(model):
    (question,) = questions(model, with_column("Doc's $(reading)", [545], "cct"))
    words = shlex.split(question.message[question.message.index("--ignore") :])
    assert words[1] == "Doc's $(reading),"


def test_an_eyes_length_is_too_even_to_be_an_age(model):
    lengths = np.random.default_rng(0).normal(24, 1.2, 40).round(2).tolist()
    assert questions(model, with_column("AL", lengths, "age")) == []


@pytest.mark.parametrize("heading", ["Target IOP", "IOP.1", "IOP max"])
def test_a_second_pressure_is_no_other_field(model, heading):
    assert questions(model, f"age,iop,md,{heading}\n60,22,-3,15\n") == []


def test_a_column_that_only_begins_like_the_pressure_may_be(model):
    (question,) = questions(model, "age,iop,md,iop_pachy\n60,22,-3,545\n")
    assert question.choices == ("cct",)


@pytest.mark.parametrize("cell", ["Dr Smith", "NA", "n.d."])
def test_a_column_with_no_number_does_not_stand_for_its_field(model, cell):
    (question,) = questions(model, f"age,psd,MD,Mean Dev\n60,2.1,{cell},-9.5\n")
    assert question.choices == ("md",)


def graded_by_loss(heading, words):
    losses = np.random.default_rng(0).uniform(0, 12, 30).round(2).tolist()
    return as_csv([["age", "md", heading], *([60, -x, words[int(x // 4)]] for x in losses)])


def test_unknown_words_that_go_with_the_findings_are_asked_about(model):
    content = graded_by_loss("Puolikenttä", ["rajoissa", "rajatapaus", "poikkeava"])
    (question,) = questions(model, content)
    assert question.choices == ("ght",)
    assert "=ght" not in question.message


def test_but_not_the_tasks_own_stages(model):
    assert questions(model, graded_by_loss("Stage", ["early", "moderate", "advanced"])) == []


def test_two_codes_that_go_with_the_findings_are_asked_about(model):
    (question,) = questions(model, graded_by_loss("Puolikenttä", [0, 1, 1]))
    assert question.choices == ("ght",)


def test_every_column_of_foreign_categories_is_asked_about(catalog):
    model = catalog.model("mammographic-mass")
    content = "age,birads,Rand,Muoto\n60,3,glatt,pyöreä\n60,4,unscharf,soikea\n"
    content += "60,5,spikuliert,epäsäännöllinen\n"
    assert [question.field for question in questions(model, content)] == ["Rand", "Muoto"]
    assert [q.field for q in questions(model, content, map=["Rand=margin"])] == ["Muoto"]
