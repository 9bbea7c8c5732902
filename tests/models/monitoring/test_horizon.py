"""Alarms and verdicts for a five-year risk, whose events are reported before their absence."""

from functools import cache

import numpy as np
import pytest

from benchmarks.horizon_alarms import REPORTING, alarms, known_at, model, simulate, verdict
from models.monitoring.follow_up import follow_up_of, what_is_unknown


@cache
def site(odds=1):
    return simulate(1, odds, a_year=600)


@pytest.mark.parametrize("reporting", REPORTING)
def test_right_risks_raise_no_alarm_and_fail_no_check_however_news_comes(reporting):
    for now in (6, 30, 62, 72, 96):
        cases = known_at(site(), reporting, now)
        assert alarms(cases) == []
        assert verdict(cases) in ("holds", "too few cases to say")


@pytest.mark.parametrize(("reporting", "now"), [("at five years", 95), ("in a yearly sweep", 86)])
def test_the_events_of_younger_cases_do_not_raise_the_observed_risk(reporting, now):
    cases = known_at(site(), reporting, now)
    horizon = follow_up_of(model().task, cases).horizon
    assert verdict(cases) == "holds"
    assert horizon.risk_as_reported == pytest.approx(horizon.predicted_risk, abs=0.03)


def test_the_truth_lies_between_the_readings_when_few_are_said_to_be_well():
    task = model().task
    follow_up = follow_up_of(task, known_at(site(), "at five years, for a third", 96))
    horizon = follow_up.horizon
    assert horizon.risk_if_no_news_is_good < horizon.predicted_risk < horizon.risk_as_reported - 0.1
    assert "if no news means no event" in what_is_unknown(task, follow_up)[0]


@pytest.mark.parametrize(
    ("odds", "reporting"),
    [(3, "never"), (3, "at yearly visits"), (1 / 3, "at five years"), (1 / 3, "in a yearly sweep")],
)
def test_wrong_risks_raise_one_alarm_and_need_recalibrating(odds, reporting):
    cases = known_at(site(odds), reporting, 84)
    changes = [change for change in alarms(cases) if change.kind == "calibration"]
    assert [change.rose for change in changes] == [odds > 1]
    assert verdict(cases) == "needs recalibrating"


def test_misses_that_right_risks_foretell_among_healthier_patients_raise_no_alarm():
    cases = known_at(simulate(2, 1, a_year=2500), "at five years", 96)
    is_healthier = cases.probabilities[:, 1] < np.quantile(cases.probabilities[:, 1], 0.3)
    assert alarms(cases.where(is_healthier)) == []


def test_a_young_service_is_warned_once_events_outnumber_all_that_were_predicted():
    [change] = alarms(known_at(site(10), "never", 45))
    assert (change.kind, change.rose, change.episode.end) == ("calibration", True, None)
