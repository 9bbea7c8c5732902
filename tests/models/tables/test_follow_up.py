import io
from functools import partial

import numpy as np
import pytest

from models.errors import InputError
from models.tables.cases import CaseReader
from models.tables.options import ReadOptions
from models.tables.plan import Purpose
from models.tasks.task import find_task
from tests.support.follow_up import RELAPSE
from tests.support.tables import as_csv


def reader(heading, times, purpose=Purpose.LABELLED, label="event_free", **options):
    rows = [["patient", "marker", "stage", "noise", "label", heading]]
    rows += [[f"p{at}", 1, 0, 0, label, time] for at, time in enumerate(times)]
    return CaseReader(RELAPSE, io.BytesIO(as_csv(rows).encode()), ReadOptions(**options), purpose)


def months(*given, **options):
    (cases,) = reader(*given, **options)
    assert not cases.checked.faults
    return cases.subjects.months


@pytest.mark.parametrize("purpose", [Purpose.LABELLED, Purpose.OUTCOMES])
@pytest.mark.parametrize(
    ("heading", "times", "options"),
    [
        ("months", [0, 18, 72], {}),
        (" Follow-up (Months)", ["0", "18,0", "72"], {}),
        ("follow_up_days", [0, 548, 2191.5], {}),
        ("Follow up time (years)", [0, 1.5, 6], {}),
        ("months", ["0 d", "18 months", "6 yrs"], {}),
        ("RFS", [0, 18, 72], {"map": ["RFS=months"]}),
        ("5-year RFS, months", [0, 18, 72], {"map": ["5-year RFS, months=months"]}),
        ("survdays", [0, 548, 2191.5], {"map": ["survdays=months"]}),
        ("Nachsorge (Jahre)", [0, 1.5, 6], {"map": ["Nachsorge (Jahre)=months"]}),
        ("rfstime", [0, 548, 2191.5], {"map": ["rfstime=months"], "unit": ["rfstime=days"]}),
    ],
)
def test_times_are_read_as_months_however_they_are_headed(heading, times, options, purpose):
    assert months(heading, times, purpose, **options) == pytest.approx([0, 18, 72], abs=0.01)


@pytest.mark.parametrize("heading", ["months", "time"])
def test_days_are_not_taken_for_months(heading):
    with pytest.raises(InputError, match=f"--unit '{heading}=days'"):
        reader(heading, [30, 400, 700, 1100], map=[f"{heading}=months"], skip_bad_rows=True)


@pytest.mark.parametrize("purpose", [Purpose.LABELLED, Purpose.OUTCOMES])
def test_a_file_with_no_months_needs_the_users_word(purpose):
    with pytest.raises(InputError, match=r"--map 'rfstime=months'.*--followed-up"):
        reader("rfstime", [700], purpose)
    followed = reader("rfstime", [700], purpose, followed_up=True)
    assert next(iter(followed)).subjects.months is None
    assert "--map 'rfstime=months'" in followed.reading().notes[-1]


def test_nor_are_the_days_of_a_short_study():
    task = RELAPSE.model_copy(update={"horizon_months": 12})
    content = as_csv([["marker", "stage", "noise", "label", "time"], [1, 0, 0, "event", 365]])
    options = ReadOptions(map=["time=months"])
    with pytest.raises(InputError, match="as days would be"):
        CaseReader(task, io.BytesIO(content.encode()), options, Purpose.LABELLED)


def test_nor_are_they_where_the_heading_says_months():
    days = [90, 280, 365, 365, 540]
    with pytest.raises(InputError, match="over 20 years"):
        reader("months", days)
    assert months("months", days, unit=["months=months"]).tolist() == days


@pytest.mark.parametrize("purpose", [Purpose.LABELLED, Purpose.OUTCOMES])
@pytest.mark.parametrize("heading", ["OS months", "OS_MONTHS"])
def test_overall_survival_is_neither_picked_nor_a_left_side(heading, purpose):
    with pytest.raises(InputError, match=f"--map '{heading}=months'"):
        reader(heading, [18], purpose)
    (cases,) = reader(heading, [18], purpose, map=[f"{heading}=months"])
    assert (cases.subjects.months.tolist(), cases.subjects.identities[0].side) == ([18], None)


@pytest.mark.parametrize("heading", ["CNSR", "censored", "Alive", "event_free"])
def test_a_column_that_may_mark_the_patients_with_no_event_is_asked_about(heading):
    task = find_task("breast-prognosis")
    content = as_csv([[*task.example, heading, "months"], [*task.example.values(), 1, 70]]).encode()

    def read(*classes):
        options = ReadOptions(map=[f"{heading}=label"], classes=list(classes))
        return CaseReader(task, io.BytesIO(content), options, Purpose.LABELLED)

    with pytest.raises(InputError, match="--class 1=event_free"):
        read()
    assert next(iter(read("1=event_free", "0=event"))).subjects.labels.tolist() == [0]


def test_a_file_to_score_needs_none():
    (cases,) = reader("remark", ["x"], Purpose.SCORE, map=["rfs=months"], unit=["rfs=days"])
    assert not cases.checked.faults


@pytest.mark.parametrize(
    ("time", "code", "words"),
    [
        ("", "no_months", "--followed-up"),
        ("n/a", "no_months", "--followed-up"),
        (-1, "out_of_range", "from 0"),
        (999, "out_of_range", "--missing"),
        ("2021-03-04", "not_a_number", "Is a date. Give the time"),
        ("lost", "not_a_number", "plain number"),
    ],
)
def test_a_time_that_cannot_be_used_fails_its_row(time, code, words):
    (cases,) = reader("months", [12, time])
    ((fault,),) = cases.checked.faults.values()
    assert (fault.code, words in fault.message) == (code, True)


def test_followed_up_fills_no_time_in_and_overrules_none():
    np.testing.assert_array_equal(months("months", [12, ""], followed_up=True), [12, np.nan])


def test_five_years_of_365_days_reach_the_horizon():
    read = partial(months, "follow-up (days)", purpose=Purpose.OUTCOMES)
    assert read([1825, 1800]) == pytest.approx([60, 59.14], abs=0.01)
    assert read([1825], label="event")[0] < 60


def test_breast_recurrence_needs_no_option():
    task = find_task("breast-recurrence")
    content = as_csv([[*task.example, "label"], [*task.example.values(), "N"]]).encode()
    (cases,) = CaseReader(task, io.BytesIO(content), ReadOptions(), Purpose.LABELLED)
    assert not cases.checked.faults
