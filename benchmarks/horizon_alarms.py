"""Simulates a site that monitors a five-year risk, under several ways of reporting outcomes.

    uv run --group dev python -m benchmarks.horizon_alarms [--sites 20]

Made-up patients are answered by a model, and their events are drawn from its risks, so the truth is
known. Events are always reported as they happen. The report is looked at twice a year.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.alarms import as_cases
from models.answers.route import answer
from models.measures.verdict import judge
from models.monitoring.cases import NO_OUTCOME, Cases
from models.monitoring.cusum import CASES_A_YEAR, Arrivals
from models.monitoring.horizon import DAYS_A_MONTH, with_horizon
from models.monitoring.outcomes import outcome_changes
from tests.support.follow_up import HORIZON, followed
from tests.support.population import QUICK
from training.train import train

YEARS = 8
# From a site and the months since it began: the last time each patient was said to be event-free.
REPORTING = {
    "never": lambda site, now: np.full(len(site.start), -np.inf),
    "at five years": lambda site, now: site.start + HORIZON,
    "at five years, for a third": lambda site, now: np.where(
        site.luck < 1 / 3, site.start + HORIZON, -np.inf
    ),
    "once, at one year": lambda site, now: site.start + 12,
    "at yearly visits": lambda site, now: site.start + (now - site.start) // 12 * 12,
    "in a yearly sweep": lambda site, now: np.full(len(site.start), now // 12 * 12),
}


@cache
def model():
    return train(followed(2000, 1000, last_visit=200), "additive", 0, QUICK, jobs=1).model


@dataclass
class Site:
    """Times are in months since the site began."""

    cases: Cases
    start: np.ndarray
    event: np.ndarray
    lost: np.ndarray
    """Nothing is heard of a patient after this. One in five is lost before the horizon."""
    luck: np.ndarray


def simulate(seed, odds=1.0, a_year=CASES_A_YEAR):
    generator, count = np.random.default_rng(seed), YEARS * a_year
    values, day = followed(count, seed).values, np.arange(count) * 365 // a_year
    answers = answer(model().predictor, model().validator.check(values, {}))
    risk = answers.probabilities[:, 1]
    hazard = -np.log1p(-risk * odds / (1 + risk * (odds - 1)))
    arrivals = Arrivals(np.arange(count), np.ones(count, bool), day)
    start = day / DAYS_A_MONTH
    return Site(
        as_cases(arrivals, values, answers, np.full(count, NO_OUTCOME)),
        start,
        event=start + HORIZON * (generator.exponential(size=count) / hazard) ** 0.8,
        lost=start + generator.uniform(0, 5 * HORIZON, count),
        luck=generator.random(count),
    )


def known_at(site, reporting, now):
    """The cases as a report would read them, `now` months after the site began."""
    has_event = site.event <= np.minimum(now, site.lost)
    said = REPORTING[reporting](site, now)
    is_said = (site.start < said) & (said <= now)
    heard = np.where(has_event, site.event, np.where(is_said, np.minimum(said, site.lost), np.nan))
    truth = np.where(has_event, 1, np.where(is_said, 0, NO_OUTCOME))
    seen = slice(site.start.searchsorted(now))
    cases = replace(site.cases, truth=truth, months=heard - site.start).where(seen)
    stored_day = (np.nan_to_num(heard[seen]) * DAYS_A_MONTH).astype(np.intp)
    return with_horizon(cases, stored_day, HORIZON)


def alarms(cases):
    return outcome_changes(model().task, model().card, cases, np.ones(len(cases), bool))


def verdict(cases):
    task = model().task
    presumed = cases.presumed(task) if cases.awaits_news(task) else None
    return judge(model(), cases.labelled(task), "", presumed=presumed).verdict


def first_alarm(site, reporting):
    """The months from the site's start to the first look that shows any."""
    looks = range(6, 12 * YEARS + 1, 6)
    return next((now for now in looks if alarms(known_at(site, reporting, now))), np.inf)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sites", type=int, default=20)
    seeds = range(100_000, 100_000 + parser.parse_args().sites)
    for odds in (1, 3, 1 / 3):
        sites = [simulate(seed, odds) for seed in (seeds if odds == 1 else seeds[::5])]
        print(
            f"\n{len(sites)} sites whose odds are {odds:.2g} times the model's, for {YEARS} years"
        )
        for reporting in REPORTING:
            first = np.array([first_alarm(site, reporting) for site in sites])
            verdicts = [verdict(known_at(site, reporting, 78)) for site in sites]
            tally = {each: verdicts.count(each) for each in sorted(set(verdicts))}
            print(
                f"  event-free {reporting}: {np.isfinite(first).sum()} get an alarm, at a median "
                f"of {np.median(first):.0f} months; verdicts at 6.5 years: {tally}",
                flush=True,
            )


if __name__ == "__main__":
    main()
