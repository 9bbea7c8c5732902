import io
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.errors import InputError, MalformedInputError, TooLargeError
from models.tables.files.table import open_table
from models.tables.options import ReadOptions
from tests.support.tables import EYES, HEADER, answers, as_csv, scored

CLEAN = as_csv([HEADER, *EYES])


FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": as_csv(
        [HEADER, *[[str(cell or "").replace(".", ",") for cell in row] for row in EYES]]
    ),
    "all quoted": as_csv([HEADER, *EYES], quoting=1),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no BOM": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.replace("cct", "cct (µm)").encode("cp1252"),
    "title": f"Eye clinic, 2026\nPrinted by: ward 4\n\n{CLEAN}",
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n \n"),
    "spaces before quotes": CLEAN.replace(",24,", ', "24",').replace("008", ' "0,8"'),
    "spaces": CLEAN.replace(",", " , "),
    "separator after each row": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "separator after the header": CLEAN.replace("\n", ",\n", 1),
    "columns reversed": as_csv([row[::-1] for row in [HEADER, *EYES]]),
    "units row": as_csv([HEADER, ["", "(years)", "mmHg", "dB", "-", "", "µm"], *EYES]),
    "units in cells": CLEAN.replace(",24,", ",24 mmHg,"),
    "minus sign": CLEAN.replace(",-", ",−"),
    **{f"missing as {x}": CLEAN.replace(",,", f",{x},") for x in ("?", "NA", "n/a", "-", " ")},
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_a_file_as_people_save_it_scores_as_the_clean_one(model, content):
    expected = scored(model, CLEAN)
    assert [row["error"] for row in expected] == [""] * 3
    assert answers(scored(model, content)) == answers(expected)


cells = st.text(alphabet='a1 ,;"\nµ', max_size=5)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=12), st.integers(1, 5))
def test_cells_survive_any_quoting_and_any_chunk_size(pairs, chunk):
    rows = [[f"r{at}", *pair, "z", "z", "z", "z", "z"] for at, pair in enumerate(pairs)]
    file = io.BytesIO(as_csv([list("abcdefgh"), *rows]).encode())
    with patch("models.tables.files.text.chunk_rows", lambda _: chunk):
        chunks = list(open_table(file, ReadOptions(header_row=1, delimiter="comma")))
    assert [[c or "" for c in row] for rows in chunks for row in rows.cells.rows()] == rows
    assert [n for rows in chunks for n in rows.numbers] == list(range(2, len(rows) + 2))
    assert not any(rows.faults for rows in chunks)


@given(st.text(alphabet='1,;.-"\n\t x=', max_size=60) | st.binary(max_size=60))
def test_any_body_is_scored_or_refused(catalog, body):
    content = CLEAN.encode() + (body.encode() if isinstance(body, str) else body)
    try:
        rows = scored(catalog.model("glaucoma"), content)
    except InputError:
        return
    assert [row["id"] for row in rows[:3]] == ["007", "008", "009"]
    assert all(bool(row["class"]) != bool(row["error"]) for row in rows)


def test_a_row_that_does_not_line_up_fails_in_place_and_keeps_its_cells(model):
    rows = scored(model, f"{CLEAN}\na,60,17,5,-2,3,normal,\nb,60,-2\nc,60,17,-2,3,normal,540\n")
    assert rows[3]["error"].startswith("Row 6: Has 8 cells, and the table 7.")
    assert rows[3]["cct"] == "normal,"
    assert rows[4]["error"].startswith("Row 7: Has 3 cells")
    assert [bool(row["class"]) for row in rows] == [True, True, True, False, False, True]


@pytest.mark.parametrize(
    "notes", [('5" disc', "b", '3" rim'), ('"open', "b", "c"), ("a", '"', '"')]
)
def test_a_stray_quote_swallows_no_rows(model, notes):
    lines = zip(CLEAN.splitlines(), ["note", *notes], strict=True)
    rows = scored(model, "".join(f"{line},{note}\n" for line, note in lines))
    assert tuple(row["note"] for row in rows) == notes
    assert all(row["class"] for row in rows)


@pytest.mark.parametrize("cases", [3, 7, 8, 9, 30])
@pytest.mark.parametrize("after", [0, 12])
def test_a_total_row_is_no_patient_at_any_row_number(model, monkeypatch, cases, after):
    monkeypatch.setattr("models.tables.files.text.chunk_rows", lambda _: 8)
    names = [*range(cases), "Mean", "SD", *range(after)]
    rows = scored(
        model, as_csv([HEADER[:4], ["Max", 60, 17, -2], *([n, 60, 17, -2] for n in names)])
    )
    assert [row["id"] for row in rows if "not a case" in row["error"]] == ["Mean", "SD"]
    assert sum(bool(row["class"]) for row in rows) == 1 + cases + after


def test_total_can_be_a_category(model):
    content = "operation,age,md\n" + "total,60,-2\npartial,61,-3\n" * 4
    assert all(row["class"] for row in scored(model, content))


def test_an_accent_far_down_a_windows_file_is_read(model):
    content = CLEAN + "x,60,17,-2,3,,540\n" * 20_000 + "Zoë,60,17,-2,3,,540\n"
    assert scored(model, content.encode("cp1252"))[-1]["id"] == "Zoë"


def test_another_code_page_is_named(model):
    content = CLEAN.replace("007", "Иванов").encode("cp1251")
    assert scored(model, content, encoding="cp1251")[0]["id"] == "Иванов"


@pytest.mark.parametrize(
    ("content", "options", "error", "message"),
    [
        ("", {}, InputError, "empty"),
        (as_csv([HEADER]), {}, InputError, "no rows"),
        (as_csv([EYES[0], HEADER, *EYES]), {}, InputError, "Row 1 looks like a case"),
        (as_csv(EYES), {}, InputError, "no header"),
        (CLEAN, {"header_row": 9}, InputError, "--header-row"),
        (CLEAN, {"encoding": "zlib"}, InputError, "--encoding"),
        (CLEAN + "é", {"encoding": "ascii"}, MalformedInputError, "--encoding"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {}, MalformedInputError, "a picture, not a spread"),
        (b"%PDF-1.7\n1 0 obj", {}, MalformedInputError, "a PDF document, not a spreadsheet"),
        ("<html><table><tr><td>age", {}, MalformedInputError, "a web page"),
        ("MSH|^~\\&|EYE|A\rPID|1||7", {}, MalformedInputError, "HL7"),
        ('[{"age": 60, "md": -2}]', {}, MalformedInputError, "JSON"),
        (b"\xd0\xcf\x11\xe0 old", {}, MalformedInputError, "Save it as XLSX"),
        (CLEAN + "x" * 1_000_001, {}, TooLargeError, "line is longer"),
        (CLEAN + "," * 2001, {}, TooLargeError, "columns"),
    ],
    ids=range(15),
)
def test_a_refusal_names_its_cause(model, content, options, error, message):
    with pytest.raises(error, match=message):
        scored(model, content, **options)


def test_a_file_with_no_header_is_read_by_column_number(model):
    mapping = [f"{at}={name}" for at, name in enumerate(HEADER[1:], 2)]
    assert answers(scored(model, as_csv(EYES), map=mapping)) == answers(scored(model, CLEAN))
