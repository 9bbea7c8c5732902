import io

import pytest

from models.tables.files.table import open_table
from models.tables.options import ReadOptions
from tests.support.tables import as_csv, as_xlsx, matched, questions, scored

TWO_ROWS = [
    ["Subject", "Age", "IOP", "Progression", None, "RNFL", None, None, "Points", None],
    [None, None, None, "PLR", "MD", "S", "I", "T", 2, 3],
    [1, 70, 34, 0, 0, 110, 105, 75, 21, 22],
    [2, 61, 31, 1, 1, 112, 110, 80, 24, 26],
    [3, 55, 14, 0, 1, 90, 100, 70, 20, 27],
]
JOINED = ["Subject", "Age", "IOP", "Progression PLR", "Progression MD"]
JOINED += ["RNFL S", "RNFL I", "RNFL T", "Points 2", "Points 3"]
QUADRANTS = ["RNFL S=rnfl_superior", "RNFL I=rnfl_inferior", "T=rnfl_temporal"]


def merged(rows, *ranges):
    return as_xlsx(rows, lambda book: [book.active.merge_cells(cells) for cells in ranges])


def filled_in(row):
    return [next(filter(None, row[at::-1])) for at in range(len(row))]


FORMS = {
    "merged": merged(TWO_ROWS, "A1:A2", "B1:B2", "C1:C2", "D1:E1", "F1:H1", "I1:J1"),
    "unmerged": as_xlsx(TWO_ROWS),
    "CSV": as_csv(TWO_ROWS).encode(),
    "CSV with copies": as_csv([filled_in(TWO_ROWS[0]), *TWO_ROWS[1:]]).encode(),
    "CSV by pandas": as_csv(
        [[h or f"Unnamed: {n}" for n, h in enumerate(TWO_ROWS[0])], *TWO_ROWS[1:]]
    ).encode(),
}


@pytest.mark.parametrize("header_row", [None, 1, 2])
@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_two_rows_make_one_heading_each(model, content, header_row):
    assert open_table(io.BytesIO(content), ReadOptions(header_row=header_row)).headings == JOINED
    asked = questions(model, content, header_row=header_row, map=QUADRANTS)
    assert (asked[0].field, asked[0].choices) == ("Progression MD", None)
    rows = scored(model, content, header_row=header_row, map=QUADRANTS, absent=["all"])
    assert [(row["IOP"], "md=" in row["imputed"]) for row in rows] == [
        (n, True) for n in ("34", "31", "14")
    ]


def test_a_number_that_is_a_lower_heading_is_ambiguous(model):
    assert questions(model, FORMS["merged"], map=["3=iop"])[0].code == "ambiguous_column"


@pytest.mark.parametrize("saved", [as_csv, as_xlsx])
@pytest.mark.parametrize(
    "header",
    [
        [["Age", "Right eye", None, "Left eye", None], [None, "IOP", "MD", "IOP", "MD"]],
        [[None, "OD", None, "OS", None], ["Age", "IOP", "MD", "IOP", "MD"]],
        [["Age", "IOP", None, "MD", None], ["years", "R", "L", "R", "L"]],
        [["Eye clinic"], [], ["Age", "OD", None, "OS", None], [None, "IOP", "MD", "IOP", "MD"]],
        [
            ["Age", "Visual field", None, None, None],
            [None, "OD", None, "OS", None],
            [None, "PSD", "MD", "PSD", "MD"],
        ],
    ],
)
def test_sides_in_either_row(model, saved, header):
    columns = matched(model, saved([*header, [60, 15, 1, 16, -2], [61, 17, -1, 18, -3]]))
    assert (len(columns), {"age", "md:right", "md:left"} <= columns.keys()) == (5, True)


def test_a_lower_heading_counts_under_its_group_or_among_other_fields(model):
    upper = ["Patient", None, "Visual field", None, "Today", None, "Target", None]
    lower = ["Name", "Age", "MD", "VFI", "CCT", "PSD", "IOP", "Set by"]
    content = as_csv([upper, lower, *[["A", 60, -2, "97%", 540, 2.5, 14, "B"]] * 2])
    assert [question.field for question in questions(model, content)] == ["Target IOP"]
    assert {"age", "md", "cct", "psd"} <= matched(model, content, absent=["all"]).keys()


@pytest.mark.parametrize(
    ("upper", "asked"),
    [
        (["", "", "Slope per year", None, ""], {"Slope per year MD", "Slope per year PSD"}),
        (["", "Study eye", None, "Fellow eye", None], {"Study eye MD", "Fellow eye PSD"}),
    ],
)
def test_a_heading_above_that_may_change_the_meaning_is_asked_about(model, upper, asked):
    lower = ["Age", "IOP", "MD", "PSD", "CCT"]
    header = [[name if above == "" else above for above, name in zip(upper, lower, strict=True)]]
    header.append([None if above == "" else name for above, name in zip(upper, lower, strict=True)])
    content = as_csv([*header, [60, 15, -1.2, 1.9, 540], [61, 17, -0.4, 2.2, 551]])
    assert asked <= {question.field for question in questions(model, content)}


@pytest.mark.parametrize(
    "title",
    [
        "Eye clinic,,,",
        "Eye clinic, 2026",
        "Printed by:,Jo,,",
        ",Eye clinic,,",
        "Ward,,1 May,",
    ],
)
def test_a_title_is_not_part_of_the_header(model, title):
    rows = scored(model, f"{title}\nid,age,iop,md\na,60,15,-1\nb,61,16,-2\n")
    assert list(rows[0])[:4] == ["id", "age", "iop", "md"]
