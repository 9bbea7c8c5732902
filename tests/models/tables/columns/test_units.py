import pytest

from tests.support.tables import as_csv, questions, reader_of


@pytest.fixture
def model(catalog):
    return catalog.model("breast-prognosis")


def table(heading, cells):
    return as_csv([["age", "grade", "nodes", heading], *([50, 2, 3, cell] for cell in cells)])


def read(model, name, content, **options):
    (cases,) = reader_of(model, content, **options)
    field = model.task.field(name)
    values = cases.checked.values[:, model.task.field_names.index(name)]
    return [None if at in cases.checked.faults else field.shown(v) for at, v in enumerate(values)]


@pytest.mark.parametrize(
    ("heading", "cells", "options"),
    [
        ("Tumour size (mm)", [20, 21, 51], {}),
        ("size_cm", [2, 2.1, 5.1], {}),
        ("size_cm", ["2.0E+00", "2.1E+00", "5.1e0"], {}),
        ("Size [cm]", ["2,0", "2,1", "5,1"], {}),
        ("size", ["2 cm", "21mm", "5,1 cm"], {}),
        ("size", [20, 21, 51], {"unit": ["size=mm"]}),
        ("Size (mm)", [2, 2.1, 5.1], {"unit": ["tumor_size=cm"]}),
        ("Durchmesser in mm", [20, 21, 51], {"map": ["Durchmesser in mm=tumor_size"]}),
        ("size", ["<=20", "20-50", ">50"], {}),
        ("pT", ["pT1c", "T2", "pT3"], {}),
    ],
)
def test_sizes_fall_into_their_bands(model, heading, cells, options):
    sizes = read(model, "tumor_size", table(heading, cells), **options)
    assert sizes == ["up-to-20mm", "20-50mm", "over-50mm"]


@pytest.mark.parametrize(
    ("heading", "cells", "options"),
    [
        ("ER", ["-", "+"], {}),
        ("ER status", ["Neg", "POS"], {}),
        ("ER", [0, 1], {}),
        ("ER%", ["<1", 80], {}),
        ("ER", ["0%", "95%"], {}),
        ("ER (fmol/mg)", [1, 10], {}),
        ("er", [1, 10], {"unit": ["er=fmol"]}),
        ("ER (Allred)", [2, 3], {}),
    ],
)
def test_receptors_as_laboratories_report_them(model, heading, cells, options):
    assert read(model, "er", table(heading, cells), **options) == ["negative", "positive"]


def test_a_dash_beside_no_plus_is_a_gap(model):
    (cases,) = reader_of(model, table("ER", ["-", "positive", "negative"]))
    assert [value == value for value in cases.checked.values[:, 4]] == [False, True, True]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("size", [1, 2, 3]),
        ("er", [0, 1, 1, 250]),
        ("ER (%)", [0, 0.9, 0.8, 1, 0.05]),
        ("Size (mm)", [1.2, 3.5, 2, 6, 0.8]),
    ],
)
def test_numbers_whose_unit_is_in_doubt_stop_the_file(model, heading, cells):
    (question,) = questions(model, table(heading, cells))
    assert (question.code, question.option, question.column) == ("no_unit", "unit", 4)


def test_codes_are_settled_by_value(model):
    meanings = ["er:1=negative", "er:2=positive"]
    assert read(model, "er", table("ER", [1, 2]), value=meanings) == ["negative", "positive"]


def test_an_impossible_size_fails_only_its_row(model):
    sizes = read(model, "tumor_size", table("Size (mm)", [999, -1, 30]))
    assert sizes == [None, None, "20-50mm"]


@pytest.mark.parametrize("unit", ["size=inches", "age=months"])
def test_a_unit_that_cannot_be_obeyed_is_refused(model, unit):
    assert "bad_option" in [q.code for q in questions(model, table("size", ["T1"]), unit=[unit])]


def test_a_nodal_status_is_not_taken_for_a_count(model):
    content = as_csv([["age", "grade", "Nodes"], *([50, 2, at % 2] for at in range(30))])
    assert [question.code for question in questions(model, content)] == ["unlike_field"]
