import numpy as np
import pytest

from models.errors import InputError
from models.tables.options import ReadOptions
from models.tasks.task import find_task
from tests.support.data import data_file, public
from training.data.labelled import read_labelled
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
    starts += ["Row 8: Column 'patient'", "Row 9: Has no value", "Row 10: Has 2 cell(s)"]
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
        ("breast-recurrence", 158, 29, 158, 3),
        ("mammographic-mass", 961, 445, 961, 179),
        ("glaucoma", 499, 297, 160, 5),
    ],
)
def test_the_public_cohorts(task, rows, positive, patients, gaps):
    data = public(task)
    assert (len(data.labels), data.labels.sum()) == (rows, positive)
    assert (len(set(data.patients)), np.isnan(data.values).sum()) == (patients, gaps)


def test_the_bundled_wdbc_is_the_published_one(tmp_path, monkeypatch):
    published = read_labelled(find_task("breast-nuclei"), data_file("wdbc.data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    bundled = load_public("breast-nuclei", tmp_path)
    np.testing.assert_array_equal(bundled.values, published.values)
    np.testing.assert_array_equal(bundled.labels, published.labels)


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
