"""Simulates years of a clinic, and counts false alarms and the delay of true ones.

    uv run --group dev python -m benchmarks.alarms [--years 400] [--first-seed 100000]

The cohorts are made up, with the shapes of the public ones. The shipped models answer them, and
labels are drawn from those answers, so the truth is known. Every year has a baseline of its own.
The thresholds were chosen on seeds below 100,000.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from models.answers.route import answer
from models.monitoring.cases import NO_FEEDBACK, NO_OUTCOME, Cases
from models.monitoring.cusum import CASES_A_YEAR, Arrivals
from models.monitoring.fields import BASELINE_CASES, field_changes, summarise
from models.monitoring.outcomes import outcome_changes
from models.review.flags import any_raised
from models.store.catalog import load_catalog

CASES = BASELINE_CASES + CASES_A_YEAR
CHANGE_AT = 1000


def eyes(generator, normal):
    """Glaucoma-like: skewed field loss, whole-number pressures, and three hemifield results."""
    damage = normal(0.7)
    ill = damage > -0.2
    loss = np.where(ill, np.exp(1.2 + 0.8 * damage + 0.45 * normal(0.4)), 0).clip(0, 32)
    columns = {
        "age": (54 + 6 * ill + 14 * normal(1)).clip(18, 95).round(),
        "iop": np.exp(2.75 + ill * 0.35 + (0.2 + 0.15 * ill) * normal(0.6)).clip(5, 70).round(),
        "md": (-1 - loss + 1.5 * normal(0.4)).clip(-35, 3).round(2),
        "psd": (np.exp(0.6 + 0.3 * normal(0.3)) + 0.9 * loss**0.75).clip(0, 18).round(2),
        "ght": np.digitize(loss / 2 + normal(0.3), [0.8, 1.2]),
        "cct": (543 - 8 * ill + 33 * normal(0.9)).round(),
        "rnfl_sit_mean": (103 - 20 * ill - 1.4 * loss + 12 * normal(0.6)).clip(20, 160).round(1),
    }
    return columns, {"cct": 0.1, "iop": 0.03, "rnfl_sit_mean": 0.05}


def masses(generator, normal):
    """Mass-like: one number, and four fields with a few values, some of them rare."""
    suspicion = normal(0.5)

    def graded(edges, share=0.75):
        return np.digitize(share * suspicion + np.sqrt(1 - share**2) * normal(0.3), edges)

    columns = {
        "birads": 2 + graded([-2.2, -1.6, 0.35]),
        "age": (55 + 5 * suspicion + 13.5 * normal(1)).clip(18, 96).round(),
        "shape": graded([-0.7, -0.08, 0.18]),
        "margin": graded([-0.28, -0.21, 0.11, 1.04]),
        "density": graded([-2.2, 1.45, 2.1], share=-0.1),
    }
    return columns, {"density": 0.08, "margin": 0.05, "shape": 0.03}


COHORTS = {"glaucoma": eyes, "mammographic-mass": masses}
# The share of visits with both sides, the mean visits of a patient, and whether they are named.
CLINICS = {
    "one case a patient": (0, 1, True),
    "both sides, repeat visits": (0.8, 2.5, True),
    "the same, naming nobody": (0.8, 2.5, False),
}


@cache
def shipped(task):
    return load_catalog().model(task)


@dataclass
class Year:
    task: str
    values: np.ndarray
    arrivals: Arrivals
    luck: np.ndarray
    """Uniform, and alike within a patient: a case has disease if this is below its true risk."""
    generator: np.random.Generator


def simulate(task, clinic, seed, cases=CASES):
    both_sides, visits, named = CLINICS[clinic]
    generator = np.random.default_rng([seed, list(COHORTS).index(task)])
    patients = int(cases / visits / (1 + both_sides))
    visitor = generator.integers(patients, size=cases) if visits > 1 else np.arange(cases)
    visit = np.repeat(np.arange(cases), 1 + (generator.random(cases) < both_sides))[:cases]
    patient = visitor[visit]
    side = np.concatenate([[0], visit[1:] == visit[:-1]])

    def normal(between_sides):
        """Standard normal. A side changes little from one visit to the next."""
        shared, of_side = generator.normal(size=cases), generator.normal(size=(cases, 2))
        own = 0.9 * of_side[patient, side] + 0.436 * generator.normal(size=cases)
        return np.sqrt(between_sides) * shared[patient] + np.sqrt(1 - between_sides) * own

    columns, gaps = COHORTS[task](generator, normal)
    for name, share in gaps.items():  # An examination is skipped for a whole visit.
        columns[name] = np.where(generator.random(cases)[visit] < share, np.nan, columns[name])
    values = np.column_stack([columns[name] for name in shipped(task).task.field_names])
    day = visit * 365 * cases // (CASES_A_YEAR * (visit[-1] + 1))
    arrivals = Arrivals(patient if named else np.arange(cases), np.full(cases, named), day)
    luck = (normal(0.5).argsort().argsort() + generator.random(cases)) / cases
    luck = luck if both_sides else generator.random(cases)
    return Year(task, values.astype(float), arrivals, luck, generator)


def field_alarms(year):
    fields, first = shipped(year.task).task.fields, slice(BASELINE_CASES)
    baseline = summarise(fields, year.values[first], year.arrivals.where(first))
    return field_changes(fields, baseline, year.values, year.arrivals, BASELINE_CASES)


def labelled(year, odds=1.0, since=0):
    """The model's answers, with labels whose odds are `odds` times its own from case `since`."""
    model, cases = shipped(year.task), np.arange(len(year.values))
    checked = model.validator.check(model.task.as_given(year.values), {}, require_enough=False)
    answers = answer(model.predictor, checked)
    risk, factor = answers.probabilities[:, 1], np.where(cases >= since, odds, 1)
    truth = (year.luck < risk * factor / (1 + risk * (factor - 1))).astype(np.intp)
    return as_cases(year.arrivals, year.values, answers, truth)


def as_cases(arrivals, values, answers, truth):
    count = len(truth)
    unused, no_months = np.zeros(count, np.intp), np.full(count, np.nan)
    return Cases(
        sequence=np.arange(count), day=arrivals.day, time_us=unused, patient=arrivals.patient,
        named=arrivals.named, groups=unused, version=unused, values=values,
        probabilities=answers.probabilities, answer=answers.answer, raised=answers.raised,
        warned=any_raised(answers.raised, about="case"), truth=truth, months=no_months,
        presumed_months=no_months, counted=np.ones(count, bool), feedback=unused + NO_FEEDBACK,
    )  # fmt: skip


def outcome_alarms(year, answers, known, seen=CASES):
    """The first `seen` cases have been answered, and those that are `known` have an outcome."""
    cases = replace(answers, truth=np.where(known, answers.truth, NO_OUTCOME)).where(slice(seen))
    model = shipped(year.task)
    return outcome_changes(model.task, model.card, cases, cases.counted)


def selected(year, answers):
    """Most positive answers are biopsied. Of the others, it is mostly disease that comes back."""
    chance = np.where(answers.answer == 1, 0.85, np.where(answers.truth == 1, 0.6, 0.05))
    return year.generator.random(len(answers)) < chance


def quiet_alarms(year, selective):
    """The kinds of alarm in a year with no change. Late outcomes are looked at each fortnight."""
    answers, day = labelled(year), year.arrivals.day
    changes = field_alarms(year)
    if not selective:
        changes += outcome_alarms(year, answers, np.ones(CASES, bool))
    else:
        known = selected(year, answers)
        arrives = day + year.generator.exponential(np.where(answers.answer == 1, 30, 120))
        for today in range(day[BASELINE_CASES], day[-1] + 14, 14):
            seen = day.searchsorted(today, "right")
            changes += outcome_alarms(year, answers, known & (arrives <= today), seen)
    return {change.kind for change in changes if change.episode.raised >= BASELINE_CASES}


def delay(changes, counted=None, **wanted):
    """The cases, or those that are `counted`, from the change up to its alarm."""
    raised = [
        change.episode.raised
        for change in changes
        if change.episode.raised >= CHANGE_AT
        and all(getattr(change, key) == value for key, value in wanted.items())
    ]
    if not raised:
        return np.inf
    return (
        min(raised) + 1 - CHANGE_AT
        if counted is None
        else counted[CHANGE_AT : min(raised) + 1].sum()
    )


def shift_delay(year, name):
    """Half a deviation, either way. Steps are too coarse for that, so some cases move a step."""
    task, values = shipped(year.task).task, year.values.copy()
    column, field = values[:, task.field_names.index(name)], task.field(name)
    amount, sign = np.nanstd(column) / 2, year.generator.choice([-1, 1])
    if field.categories or field.whole:
        can_move = column != field.limits[int(sign > 0)]
        moves = year.generator.random(CASES) < amount / can_move.mean()
        column[CHANGE_AT:] += sign * (can_move & moves)[CHANGE_AT:]
    else:
        column[CHANGE_AT:] += sign * amount
    return delay(field_alarms(replace(year, values=values)), kind="shift", field=name)


def gaps_delay(year, name):
    values = year.values.copy()
    values[CHANGE_AT:, shipped(year.task).task.field_names.index(name)] = np.nan
    return delay(field_alarms(replace(year, values=values)), kind="gaps", field=name)


def odds_delay(year, odds, selective=False):
    answers = labelled(year, odds, since=CHANGE_AT)
    known = selected(year, answers) if selective else np.ones(CASES, bool)
    return delay(outcome_alarms(year, answers, known), known, kind="calibration")


def wrong_from_the_start(year, odds):
    """How many calibration alarms the site gets."""
    changes = outcome_alarms(year, labelled(year, odds), np.ones(CASES, bool))
    return sum(change.kind == "calibration" for change in changes)


def report(task, clinic, seeds):
    years = [simulate(task, clinic, seed) for seed in seeds]
    some = years[: max(len(years) // 4, 1)]
    print(f"\n{task}, {clinic}: {len(years)} quiet years, and {len(some)} of each change")
    for selective, outcomes in ((False, "all outcomes"), (True, "selected, late outcomes")):
        kinds = [quiet_alarms(year, selective) for year in years]
        each = {kind: sum(kind in seen for seen in kinds) for kind in sorted(set().union(*kinds))}
        print(f"  any false alarm, {outcomes}: {np.mean([*map(bool, kinds)]):.1%} {each}")
    for title, measure in (("half a deviation", shift_delay), ("stops", gaps_delay)):
        names = shipped(task).task.field_names
        medians = (f"{n} {np.median([measure(year, n) for year in some]):.0f}" for n in names)
        print(f"  median cases, {title}: {', '.join(medians)}")
    for title, change in (("triple", (3,)), ("triple, selected", (3, True)), ("a third", (1 / 3,))):
        median = np.median([odds_delay(year, *change) for year in some])
        print(f"  median outcomes, odds {title}: {median:.0f}")
    for odds in (1.25, 3):
        counts = np.array([wrong_from_the_start(year, odds) for year in some])
        print(
            f"  odds {odds} times from the start: {(counts > 0).mean():.0%} of sites get an "
            f"alarm, {(counts > 1).mean():.0%} more than one"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--years", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=100_000)
    given = parser.parse_args()
    for task in COHORTS:
        for clinic in CLINICS:
            report(task, clinic, range(given.first_seed, given.first_seed + given.years))


if __name__ == "__main__":
    main()
