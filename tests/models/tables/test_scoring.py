import pytest

from models.answers.documents import answer_cases
from tests.support.tables import EYES, HEADER, answers, as_csv, scored


def test_bad_rows_keep_their_places_across_chunks(model, monkeypatch):
    monkeypatch.setattr("models.tables.files.text.chunk_rows", lambda _: 4)
    bad = {0, 3, 4, 5, 6, 7, 11}
    table = [[at, 500 if at in bad else 40 + at, 20, -at, None, None, None] for at in range(12)]
    rows = scored(model, as_csv([HEADER, *table]))
    expected = answer_cases(model, [dict(zip(HEADER[1:], r[1:], strict=True)) for r in table])
    for at, (row, answer) in enumerate(zip(rows, expected, strict=True)):
        assert row["id"] == str(at)
        if at in bad:
            message = f"Row {at + 2}: Column 'age': Must be from 0 to 125 years."
            assert answers([row]) == [[""] * 6 + [message, "", ""]]
        else:
            assert float(row["probability_glaucoma"]) == answer["probabilities"]["glaucoma"]


def test_an_error_names_every_fault_and_no_value(model):
    (row,) = scored(model, "Age,IOP (mmHg),MD,GHT\n777,eleven,-2,strange\n")
    assert all(f"Column '{name}'" in row["error"] for name in ("Age", "IOP (mmHg)", "GHT"))
    assert not any(value in row["error"] for value in ("777", "eleven", "strange"))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\tx", "-cmd|' /C'"])
def test_text_stays_text_in_a_spreadsheet(model, text):
    (row,) = scored(model, as_csv([[text, *HEADER], [text, *EYES[0][:-1], text]]))
    assert row[f"'{text}"] == row["cct"] == f"'{text}"


@pytest.mark.parametrize("text", ["007", "-7.5", "-7,5", "+1e-3", "-", 'a, "b"\nc', " x ", "1.50"])
def test_other_cells_pass_through_as_typed(model, text):
    assert scored(model, as_csv([HEADER, [text, *EYES[0][1:]]]))[0]["id"] == text


def test_a_formula_is_text_in_either_sides_column(model):
    rows = scored(model, "Eye,age,MD OD,MD OS\nOD,60,-1,=A1\nOS,60,=A1,-2\n")
    assert (rows[0]["MD OS"], rows[1]["MD OD"]) == ("'=A1", "'=A1")


def test_an_input_column_gives_way_to_an_answer_of_its_name(model):
    table = [[*HEADER, "class", "input_class", "Error"], [*EYES[0], "a", "b", "c"]]
    (row,) = scored(model, as_csv(table))
    names = ["input_input_class", "input_class", "input_Error", "class", "error"]
    assert [row[name] for name in names] == ["a", "b", "c", "glaucoma", ""]


def test_messages_are_the_apis(model):
    features = {"age": 50, "iop": 15, "md": 0}
    (row,) = scored(model, as_csv([features, features.values()]), messages=True)
    (answer,) = answer_cases(model, [features])
    assert answer["review"]
    assert row["review_messages"] == " ".join(flag["message"] for flag in answer["review"])
