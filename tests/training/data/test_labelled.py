import re

import numpy as np
import openpyxl
import pytest

from models.errors import InputError
from models.tables.options import ReadOptions
from models.tasks.task import find_task
from tests.support.data import data_file, outside_file, public
from training.data.labelled import read_labelled
from training.data.outside import OUTSIDE_COHORTS
from training.data.public import PUBLIC, load_public, read_table

GOOD = "patient,age,md,ght,label\n007,60,-8,ONL,GLAUCOMA\n7,60,-2,,Normal\nb,50,,,healthy\n"
BAD = GOOD + "c,777,-1,,healthy\nd,50,-1,,suspect\ne,50,-1,,\n,50,-1,,healthy\nf,,,,healthy\ng,1\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "ward-nine.csv").write_text(text)
        return read_labelled(find_task("glaucoma"), path, ReadOptions(**options))

    return read


def test_values_labels_and_patients(read):
    data = read(GOOD)
    expected = [[60, -8, 2], [60, -2, np.nan], [50, np.nan, np.nan]]
    np.testing.assert_array_equal(data.values[:, [0, 2, 4]], expected)
    assert data.labels.tolist() == [1, 0, 0]
    assert data.patients.tolist() == [0, 0, 1]


def test_bad_rows_are_refused_by_row_and_column(read):
    with pytest.raises(InputError) as error:
        read(BAD)
    starts = ["6 of 9 rows", "Row 5: Column 'age'", "Row 6: Column 'label'", "Row 7: Column 'lab"]
    starts += ["Row 8: Column 'patient'", "Row 9: Has no value", "Row 10: Has 2 cells"]
    for line, start in zip(str(error.value).splitlines(), starts, strict=True):
        assert line.startswith(start)


def test_skipped_rows_are_counted_with_nothing_private(read):
    data = read(BAD, skip_bad_rows=True)
    assert len(data.labels) == 3
    assert sum(int(note.split()[0]) for note in data.set_aside if "a fault" in note) == 6
    card = data.cohort().model_dump_json()
    assert not any(private in card for private in ("777", "suspect", "ward-nine"))


def test_numbered_labels_are_never_guessed(read):
    text = "age,md,target\n60,-8,0\n50,0,1.0\n"
    with pytest.raises(InputError, match="--class VALUE=CLASS"):
        read(text, skip_bad_rows=True)
    assert read(text, classes=["0=glaucoma", "1=healthy"]).labels.tolist() == [1, 0]


def test_the_label_column_can_be_named(read):
    text = "age,md,verdict\n60,-8,glaucoma\n"
    with pytest.raises(InputError, match="--map COLUMN=label"):
        read(text)
    assert read(text, map=["verdict=label"]).labels.tolist() == [1]


@pytest.mark.parametrize(
    ("task", "rows", "positive", "patients", "gaps"),
    [
        ("breast-cytology", 699, 241, 645, 16),
        ("breast-nuclei", 569, 212, 569, 0),
        ("breast-recurrence", 198, 29, 198, 4),
        ("breast-prognosis", 2982, 1275, 2982, 0),
        ("mammographic-mass", 961, 445, 961, 179),
        ("glaucoma", 499, 297, 160, 5),
    ],
)
def test_the_public_cohorts(task, rows, positive, patients, gaps):
    data = public(task)
    assert (len(data.labels), data.labels.sum()) == (rows, positive)
    assert (len(set(data.patients)), np.isnan(data.values).sum()) == (patients, gaps)


def test_the_bundled_wdbc_is_the_published_one(tmp_path, monkeypatch):
    published = load_public("breast-nuclei", data_file("wdbc.data").parent)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    bundled = load_public("breast-nuclei", tmp_path)
    np.testing.assert_array_equal(bundled.values, published.values)
    np.testing.assert_array_equal(bundled.labels, published.labels)
    np.testing.assert_array_equal(bundled.patients, published.patients)


def test_a_copy_of_a_task_with_a_field_removed_reads_the_public_file():
    whole = public("breast-cytology")
    fewer = find_task("breast-cytology").model_dump()
    name = fewer["fields"].pop(0)["name"]
    del fewer["example"][name], fewer["review"]["warning_signs"][name]
    data = load_public(type(whole.task).model_validate(fewer))
    np.testing.assert_array_equal(data.values, whole.values[:, 1:])


def test_the_raw_table_keeps_follow_up_times():
    table = read_table(data_file(PUBLIC["breast-recurrence"].name))
    assert (table.shape, table[:, 1].sum(), np.isnan(table).sum()) == ((198, 35), 47, 4)


def test_skipping_shows_the_classes_dropped_beside_those_kept(read):
    rows = ["50,<1,healthy"] * 3 + ["51,0,healthy", "60,-8,glaucoma", "61,-9,glaucoma", "62,-1,"]
    text = "\n".join(["age,md,label", *rows])
    by_class = (
        "healthy 3 dropped and 1 kept (75% lost); glaucoma 0 dropped and 2 kept (0% lost); "
        "1 dropped with no known class."
    )
    with pytest.raises(InputError) as error:
        read(text)
    summary, commonest, _ = str(error.value).splitlines()
    assert summary.endswith(by_class)
    assert commonest.startswith("Row 2 and 2 like it: Column 'md'")
    assert f"By class: {by_class}" in read(text, skip_bad_rows=True).set_aside


def test_a_class_can_be_left_out_on_purpose(read):
    text = "age,md,label\n60,-8,glaucoma\n777,-2,Suspect\n50,0,healthy\n"
    data = read(text, classes=["suspect="])
    assert data.labels.tolist() == [1, 0]
    assert "1 row of a class that was left out on purpose." in data.set_aside
    with pytest.raises(InputError, match="Every row is left out"):
        read(text, classes=["suspect=", "healthy=", "glaucoma="])


@pytest.mark.parametrize(
    ("headings", "cells", "labels"),
    [
        ("Diagnosis OD,Diagnosis OS", ["glaucoma,healthy", "healthy,"], [1, 0, 0]),
        ("Diagnosis", ["glaucoma", "healthy"], [1, 1, 0]),
    ],
)
def test_both_sides_of_a_row_are_cases_of_one_patient(read, headings, cells, labels):
    data = read(f"age,MD OD,MD OS,{headings}\n60,-8,-1,{cells[0]}\n50,0,,{cells[1]}\n")
    np.testing.assert_array_equal(data.values[:, [0, 2]], [[60, -8], [60, -1], [50, 0]])
    assert (data.labels.tolist(), data.patients.tolist()) == (labels, [0, 0, 1])


def visits(heading, ids):
    rows = [f"{ids.format(n // 3)},{40 + n // 3},{-n / 7:.2f},healthy" for n in range(90)]
    return "\n".join([f"{heading},age,md,label", *rows])


@pytest.mark.parametrize("heading", ["Krankenakte", "病历号", "reference"])
def test_a_column_that_repeats_like_an_id_stops_the_command(read, heading):
    text = visits(heading, "K{:04}")
    with pytest.raises(InputError, match="epeats like an id"):
        read(text)
    assert read(text, map=[f"{heading}=patient"]).cohort().patients == 30
    assert read(text, ignore=[heading]).cohort().patients == 90


def test_with_no_patient_a_lesions_rows_stay_together(read):
    assert read(visits("Lesion ID", "L{}")).cohort().patients == 30


def test_copies_are_one_patient_even_under_new_row_numbers(read):
    rows = [f"{40 + n % 37},{-n / 7:.2f},{n / 9:.2f},healthy" for n in range(50)] * 2
    data = read("\n".join(["id,age,md,psd,label", *(f"{n},{row}" for n, row in enumerate(rows))]))
    np.testing.assert_array_equal(data.patients[:50], data.patients[50:])
    assert data.set_aside[-1].startswith("50 patients whose rows are copies")


def test_repeat_visits_are_24_patients():
    path = outside_file("CLINFER_CASES_DIR", "labelled/repeat-visits.csv")
    assert read_labelled(find_task("glaucoma"), path).cohort().patients == 24


R_HEADINGS = (
    "Cl.thickness,Cell.size,Cell.shape,Marg.adhesion,Epith.c.size,Bare.nuclei,Bl.cromatin,"
    "Normal.nucleoli,Mitoses,Class"
)


@pytest.mark.parametrize(
    ("header", "first", "labels", "classes"),
    [
        (f"Id,{R_HEADINGS}", 0, ("benign", "malignant"), []),
        (R_HEADINGS, 1, ("benign", "malignant"), []),
        ("", 0, ("Benign", "Malignant"), []),
        ("", 0, ("0", "1"), ["0=benign", "1=malignant"]),
        ("", 1, ("2", "4"), []),
    ],
)
@pytest.mark.parametrize("rows", [699, 300])
def test_cytology_as_it_circulates(tmp_path, header, first, labels, classes, rows):
    published = data_file(PUBLIC["breast-cytology"].name).read_text().split()
    cells = [line.split(",") for line in published[:rows]]
    lines = [",".join([*row[first:-1], labels["4" in row[-1]]]) for row in cells]
    (path := tmp_path / "copy.csv").write_text("\n".join([header, *lines]).strip())
    whole = public("breast-cytology")
    data = read_labelled(whole.task, path, ReadOptions(classes=classes))
    np.testing.assert_array_equal(data.values, whole.values[:rows])
    np.testing.assert_array_equal(data.labels, whole.labels[:rows])
    assert data.origin.is_public == (rows == 699)


def test_coded_masses_under_a_header(tmp_path):
    lines = data_file(PUBLIC["mammographic-mass"].name).read_text().split()
    header, whole = "BI-RADS,Age,Shape,Margin,Density,Severity", public("mammographic-mass")
    (path := tmp_path / "copy.csv").write_text("\n".join([header, *lines]))
    np.testing.assert_array_equal(read_labelled(whole.task, path).values, whole.values)
    path.write_text("\n".join([header, *lines[:100]]))
    with pytest.raises(InputError, match="--published"):
        read_labelled(whole.task, path)
    data = read_labelled(whole.task, path, ReadOptions(published=True))
    np.testing.assert_array_equal(data.values, whole.values[:100])


def test_grape_is_read_as_it_is():
    quadrants = {"S": "superior", "I": "inferior", "T": "temporal"}
    options = ReadOptions(
        sheet="Baseline",
        map=[
            "Category of Glaucoma=label",
            *(f"OCT RNFL thickness {letter}=rnfl_{name}" for letter, name in quadrants.items()),
        ],
        absent=["all"],
        missing=["/"],
        classes=["OAG=glaucoma", "ACG=glaucoma"],
    )
    task = find_task("glaucoma")
    data = read_labelled(task, data_file("grape.xlsx"), options)
    (expected,) = (c.load(task) for c in OUTSIDE_COHORTS if c.file.name == "grape.xlsx")
    np.testing.assert_array_equal(data.given, expected.given)
    assert (data.cohort().patients, data.labels.sum()) == (144, 263)


def test_cdd_cesm_is_read_whole_by_following_the_messages():
    task, path = find_task("mammographic-mass"), data_file("cdd-cesm.xlsx")
    options = ReadOptions(
        sheet="mass_description",
        map=["Mass density/enhancement pattern=density", "16=label"],
        value=["margin:Speculated=spiculated", "birads:3$2=3"],
    )
    with pytest.raises(InputError) as error:
        read_labelled(task, path, options)
    sheet = openpyxl.load_workbook(path)["mass_description"]
    headings = [cell.value for cell in sheet[1]]
    named = re.findall(r"Row (\d+).*?: Column '(.+?)': .*--value '(\w+):", str(error.value))
    gaps = [f"{field}:{sheet[row][headings.index(column)].value}=" for row, column, field in named]
    data = read_labelled(task, path, ReadOptions(value=gaps).over(options))
    assert (data.cohort().classes, data.cohort().patients) == (
        {"benign": 126, "malignant": 184},
        157,
    )
    np.testing.assert_array_equal(
        data.values[2], task_values(task, 5, 45, "irregular", "spiculated", "high")
    )


def task_values(task, *sent):
    return [field.parse(value) for field, value in zip(task.fields, sent, strict=True)]
