from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import alarms
from models.monitoring import cusum
from models.monitoring.counts import withheld
from models.monitoring.cusum import Arrivals, episodes

QUICK = settings(max_examples=150, derandomize=True, deadline=None)
ONE_EACH = "one case a patient"


def one_by_one(evidence, threshold):
    """Page's recursion, held at the threshold while an alarm lasts."""
    level, lasts, raised = 0, False, []
    for at, step in enumerate(evidence):
        level = min(max(level + step, 0), threshold)
        if level == threshold and not lasts:
            raised.append(at)
        lasts = level == threshold or (lasts and level > 0)
    return raised, lasts


@QUICK
@given(st.lists(st.integers(-3, 3), max_size=60), st.integers(1, 6))
def test_episodes_are_those_of_the_plain_recursion(evidence, threshold):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cusum, "_FIRST_LOOK_AHEAD", 2)
        found = list(episodes(np.array(evidence, float), np.full(len(evidence), threshold)))
    lasts = bool(found) and found[-1].end is None
    assert ([episode.raised for episode in found], lasts) == one_by_one(evidence, threshold)
    for start, raised, end in found:
        assert sum(evidence[start : raised + 1]) >= threshold
        assert end is None or end >= raised


@QUICK
@given(st.lists(st.integers(0, 25), min_size=1, max_size=6))
def test_neither_a_group_nor_what_subtraction_leaves_is_of_a_few_patients(sizes):
    group = np.repeat(np.arange(len(sizes)), sizes)
    hidden, sizes = withheld(group, np.arange(len(group)), len(sizes)), np.array(sizes)
    assert (sizes[~hidden] >= 10).all()
    assert hidden.all() or sizes[hidden].sum() not in range(1, 10)


def test_a_busier_year_raises_thresholds_and_a_longer_history_does_not():
    cases = np.arange(25_000)
    busy, long = (Arrivals(cases, cases >= 0, cases // a_day) for a_day in (100, 6))
    assert (busy.busyness[-1], long.busyness.max()) == (pytest.approx(np.log(10)), 0)


@pytest.mark.parametrize("task", alarms.COHORTS)
def test_quiet_years_are_quiet_and_changes_are_caught(task):
    """A small run of `benchmarks.alarms`, with limits that allow for its size."""
    years = [alarms.simulate(task, ONE_EACH, seed) for seed in range(20)]
    assert sum(bool(alarms.quiet_alarms(year, selective=False)) for year in years) <= 2
    assert np.median([alarms.shift_delay(year, "age") for year in years]) <= 115
    assert max(alarms.gaps_delay(year, "age") for year in years[:3]) <= 20
    assert np.median([alarms.odds_delay(year, 3) for year in years]) <= 200


def test_a_slow_drift_is_not_absorbed_into_the_baseline():
    year = alarms.simulate("glaucoma", ONE_EACH, 0)
    year.values[500:, 0] += np.linspace(0, 10, 2500)
    assert {(change.field, change.rose) for change in alarms.field_alarms(year)} == {("age", True)}


@pytest.mark.parametrize("named", [True, False])
def test_cases_that_all_come_twice_raise_no_more_alarms(named):
    raised = 0
    for seed in range(10):
        year, twice = alarms.simulate("glaucoma", ONE_EACH, seed), np.arange(3000) // 2
        arrivals = Arrivals(twice if named else np.arange(3000), np.full(3000, named), twice // 4)
        raised += bool(
            alarms.field_alarms(replace(year, values=year.values[twice], arrivals=arrivals))
        )
    assert raised <= 1


def test_a_field_that_never_varied_or_was_never_sent_upsets_nothing():
    year = alarms.simulate("glaucoma", ONE_EACH, 0)
    year.values[:, 0], year.values[:2000, 5] = 60, np.nan
    assert alarms.field_alarms(year) == []
    year.values[2900:, 0] = 61
    assert [(change.field, change.rose) for change in alarms.field_alarms(year)] == [("age", True)]


@pytest.mark.parametrize("seed", range(5))
def test_a_further_change_is_news_and_the_return_to_the_baseline_is_not(seed):
    year = alarms.simulate("glaucoma", ONE_EACH, seed)
    ght, cct = year.values[:, 4], year.values[:, 5]
    cct[500:1300] += 35
    cct[1300:1450] += 70
    ght[600::4] = ght[1500::2] = 1
    changes = alarms.field_alarms(year)
    assert [(c.step, c.rose) for c in changes if c.field == "cct"] == [(0, True), (1, True)]
    assert [c.step for c in changes if c.field == "ght"] == [0, 1]
