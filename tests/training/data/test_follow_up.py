import numpy as np
import pytest

from models.errors import InputError
from models.tables.options import ReadOptions
from models.tasks.task import find_task
from tests.support.data import data_file, outside, public
from tests.support.follow_up import RELAPSE
from tests.support.tables import as_csv
from training.data.labelled import read_labelled

IN_FMOL = ["er=fmol", "pgr=fmol"]


def read(tmp_path, outcomes, **options):
    rows = [[at / 10, 0, 0, *outcome] for at, outcome in enumerate(outcomes)]
    path = tmp_path / "cases.csv"
    path.write_text(as_csv([[*RELAPSE.field_names, "label", "Follow-up (days)"], *rows]))
    return read_labelled(RELAPSE, path, ReadOptions(**options))


def test_no_row_is_dropped_and_a_late_event_is_none(tmp_path):
    data = read(tmp_path, [("event", 100), ("event", 2000), ("event_free", 100)])
    assert data.labels.tolist() == [1, 0, 0]
    assert (data.cohort().classes, data.cohort().censored) == ({"event_free": 1, "event": 1}, 1)


@pytest.mark.parametrize("others", [[], [("event_free", 0)], [("event_free", "")]])
def test_late_events_do_not_stand_in_for_the_patients_who_had_none(tmp_path, others):
    events = [("event", 100), ("event", 2000)]
    with pytest.raises(InputError, match="followed with no event"):
        read(tmp_path, [*events, *others], skip_bad_rows=True)
    assert read(tmp_path, events, followed_up=True).labels.tolist() == [1, 0]


@pytest.mark.parametrize(("days", "censored"), [([1825, 1825, 1900], 0), ([1825, 1900, 1900], 1)])
def test_1825_days_are_five_years_where_the_study_ended_there(tmp_path, days, censored):
    assert read(tmp_path, [("event_free", day) for day in days]).censored.sum() == censored


def test_gbsg_as_published_reads_as_the_card_has_it():
    options = ReadOptions(
        map=["status=label", "rfstime=months"], unit=["rfstime=days", "size=mm", *IN_FMOL]
    )
    data = read_labelled(find_task("breast-prognosis"), data_file("gbsg.csv"), options)
    (shipped,) = outside("breast-prognosis")
    assert data.censored.sum() == 280
    for part in ("values", "labels", "months"):
        np.testing.assert_allclose(getattr(data, part), getattr(shipped, part), atol=1e-5)


def test_rotterdam_as_published_has_the_same_fields():
    options = ReadOptions(map=["recur=label", "rtime=months"], unit=["rtime=days", *IN_FMOL])
    data = read_labelled(find_task("breast-prognosis"), data_file("rotterdam.csv"), options)
    np.testing.assert_array_equal(data.values, public("breast-prognosis").values)


def test_wpbc_keeps_the_patients_whose_follow_up_was_short():
    data = public("breast-recurrence")
    assert data.censored.sum() == ((data.labels == 0) & (data.months < 24)).sum() > 30
