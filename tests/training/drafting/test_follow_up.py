import numpy as np
import pytest

from models.errors import InputError
from models.tables.options import ReadOptions
from tests.support.data import data_file
from tests.support.drafts import ROWS, Drafted, ordinary
from training.drafting.follow_up import is_named_as_follow_up

TIMES = np.random.default_rng(1).integers(1, 100, ROWS)


@pytest.mark.parametrize(
    "heading", ["months", "rfstime", "RFS (days)", "OS_MONTHS", "Time to relapse", "fu_years"]
)
def test_a_follow_up_time_is_never_a_field(tmp_path, heading):
    drafted = Drafted.of(tmp_path, ordinary() | {heading: TIMES})
    assert drafted.task.field_names == ["hb", "mcv", "sodium"]
    assert "--horizon" in drafted.summary


@pytest.mark.parametrize("heading", ["Clotting time", "Pack years", "IOP OS", "Age (years)"])
def test_other_times_are(heading):
    assert not is_named_as_follow_up(heading)


def test_a_horizon_task_reads_its_own_file_with_no_option(tmp_path):
    columns = ordinary() | {"span": TIMES * 30, "other span": TIMES * 30 + 5, "censored": TIMES % 2}
    options = ReadOptions(unit=["span=days"])
    drafted = Drafted.of(tmp_path, columns, horizon=24, months="span", options=options)
    assert (drafted.task.horizon_months, drafted.task.field_names) == (24, ["hb", "mcv", "sodium"])
    assert drafted.data.months == pytest.approx(TIMES * 30 / 30.4375)
    in_time = (columns["Result"] == "yes") & (TIMES * 30 <= 730)
    np.testing.assert_array_equal(drafted.data.labels, in_time)


def test_a_horizon_needs_the_times_or_the_users_word(tmp_path):
    with pytest.raises(InputError, match=r"--months 'rfs'.*--followed-up"):
        Drafted.of(tmp_path, ordinary() | {"rfs": TIMES}, horizon=24)
    assert Drafted.of(tmp_path, ordinary(), horizon=24, followed_up=True).data.months is None


def test_rotterdams_second_event_and_its_time_are_left_out():
    options = ReadOptions(unit=["rtime=days"])
    drafted = Drafted(data_file("rotterdam.csv"), "recur", options, horizon=60, months="rtime")
    assert {"rtime", "dtime", "death"}.isdisjoint(drafted.task.field_names)
    assert {"age", "nodes", "size"} <= set(drafted.task.field_names)
