import numpy as np
import pytest

from models.errors import InputError
from models.tables.plan import Purpose
from tests.support.data import data_file
from tests.support.tables import answers, as_csv, questions, reader_of, scored
from training.data.public import PUBLIC

CODED = "4,60,4,5,1,1\n3,45,1,1,4,0\n"


@pytest.mark.parametrize(
    ("task", "rows", "failed"),
    [
        ("breast-cytology", 699, 0),
        ("breast-nuclei", 569, 0),
        ("breast-recurrence", 198, 0),
        ("mammographic-mass", 961, 18),
        ("glaucoma", 499, 5),
    ],
)
def test_a_public_file_is_known_even_after_a_spreadsheet_saved_it(catalog, task, rows, failed):
    text = data_file(PUBLIC[task].name).read_text()
    result = scored(catalog.model(task), text)
    assert (len(result), sum(bool(row["error"]) for row in result)) == (rows, failed)
    saved = text.replace(",", ";").replace("?", "").replace("\n", "\r\n").encode("utf-8-sig")
    assert answers(scored(catalog.model(task), saved)) == answers(result)


def test_a_clinics_number_codes_are_never_taken_for_the_public_ones(catalog):
    model = catalog.model("mammographic-mass")
    with pytest.raises(InputError, match="--published"):
        scored(model, CODED)
    rows = scored(model, f"birads,age,shape,margin,density,label\n{CODED}")
    assert all("Column 'density': Give one of these names" in row["error"] for row in rows)


def test_the_public_codes_when_the_user_vouches_for_them(catalog):
    model = catalog.model("mammographic-mass")
    named = "birads,age,shape,margin,density\n4,60,irregular,spiculated,high\n"
    named += "3,45,round,circumscribed,fat\n"
    assert answers(scored(model, CODED, published=True)) == answers(scored(model, named))


def test_a_layout_without_codes_is_known_by_its_shape(catalog):
    model = catalog.model("breast-cytology")
    (row,) = scored(model, "555,9,9,8,7,6,?,7,8,3,4\n")
    assert (row["id"], row["mitoses"], row["class"]) == ("555", "3", "malignant")
    with pytest.raises(InputError, match="no header"):
        scored(model, "555,9,9,8,7,6,5,7,8,3,1\n")


def public_rows(task):
    return [line.split(",") for line in data_file(PUBLIC[task].name).read_text().splitlines()]


def worded(row):
    return [*row[:-1], {"2": "benign", "4": "malignant"}[row[-1]]]


R_HEADER = "Id Cl.thickness Cell.size Cell.shape Marg.adhesion Epith.c.size Bare.nuclei Bl.cromatin"
R_HEADER = [*R_HEADER.split(), "Normal.nucleoli", "Mitoses", "Class"]
BINARY = {"classes": ["0=benign", "1=malignant"]}
CYTOLOGY = {
    "words": (lambda rows: map(worded, rows), {}),
    "0 and 1": (lambda rows: ([*row[:-1], int(row[-1]) // 4] for row in rows), BINARY),
    "no id": (lambda rows: (row[1:] for row in rows), {}),
    "no id, stated": (lambda rows: (worded(row[1:]) for row in rows), {"published": True}),
    "mlbench": (
        lambda rows: [["", *R_HEADER], *([n, *worded(r)] for n, r in enumerate(rows, 1))],
        {},
    ),
    "other headings": (
        lambda rows: [["ID", *(f"V{n}" for n in range(1, 10)), "y"], *rows],
        {"published": True},
    ),
}


@pytest.mark.parametrize("count", [699, 400])
@pytest.mark.parametrize(("saved", "options"), CYTOLOGY.values(), ids=CYTOLOGY)
def test_the_public_layout_as_it_circulates(catalog, count, saved, options):
    model, rows = catalog.model("breast-cytology"), public_rows("breast-cytology")[:count]
    (expected,) = reader_of(model, as_csv(rows), Purpose.LABELLED)
    (cases,) = reader_of(model, as_csv(saved(rows)), Purpose.LABELLED, **options)
    assert not cases.checked.faults
    np.testing.assert_array_equal(cases.checked.values, expected.checked.values)
    assert cases.subjects.labels.tolist() == [row[-1] == "4" for row in rows]


@pytest.mark.parametrize("columns", [slice(0, 10), slice(1, 11), slice(1, 10)])
def test_a_layout_without_its_id_or_its_label(catalog, columns):
    model, rows = catalog.model("breast-cytology"), public_rows("breast-cytology")[:50]
    fewer = scored(model, as_csv(row[columns] for row in rows), published=True)
    assert answers(fewer) == answers(scored(model, as_csv(rows)))


def test_coded_rows_under_a_header_in_any_order(catalog):
    model = catalog.model("mammographic-mass")
    content = "Age,BI-RADS,Density,Margin,Shape,Severity\n60,4,1,5,4,1\n45,3,4,1,1,0\n"
    assert "--published" in questions(model, content, Purpose.LABELLED)[-1].message
    (cases,) = reader_of(model, content, Purpose.LABELLED, published=True)
    (expected,) = reader_of(model, CODED, published=True)
    assert cases.checked.values.tolist() == expected.checked.values.tolist()
    assert cases.subjects.labels.tolist() == [1, 0]
