"""Cross-validates the very predictor that is served: repeated, stratified, and by patient."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

from models.inference.encoding import Layout
from models.inference.predictor import Predictor
from models.measures.labelled import LabelledAnswers
from models.measures.quality import assess
from models.record import Ints, Mask
from models.store.card import Quality
from training.data.dataset import Dataset
from training.data.folds import grouped_folds
from training.evaluation.answering import answer_rows
from training.evaluation.gaps import gap_scenarios
from training.fitting.predictor import fit_predictor
from training.methods import find_method

# Past these, more folds and repeats no longer steady the figures enough to pay for their time.
_MANY_ROWS = 2000
_MUCH_WORK = 70_000  # Rows × columns × classes after the first.
# Unless more are asked for, only as many folds run at once as fit in about this much memory.
_MEMORY, _MEMORY_OF_A_PROCESS, _MEMORY_OF_A_CELL = 1_200_000_000, 200_000_000, 100

Whole = TypeVar("Whole")
Fit = Callable[[Dataset, int], Predictor]
"""Makes a predictor from training rows and a seed."""


@dataclass(frozen=True)
class Protocol:
    folds: int
    repeats: int

    @classmethod
    def suited_to(cls, data: Dataset) -> "Protocol":
        work = _cells(data) * (len(data.task.classes) - 1)
        if len(data.labels) > _MANY_ROWS or work > 2 * _MUCH_WORK:
            return cls(folds=5, repeats=1)
        return cls(folds=min(10, *data.patients_by_class()), repeats=1 if work > _MUCH_WORK else 3)

    def splits(self, data: Dataset, seed: int) -> list[tuple[int, Ints, Ints]]:
        """(the repeat's seed, training rows, held-out rows) for each fit."""
        return [
            (repeat, seen, unseen)
            for repeat in range(seed, seed + self.repeats)
            for seen, unseen in grouped_folds(data.strata, data.patients, self.folds, repeat)
        ]

    def __str__(self) -> str:
        times = "once" if self.repeats == 1 else f"{self.repeats} times over"
        return (
            f"{self.folds}-fold stratified cross-validation, grouped by patient, {times}, with "
            "every step fitted inside the fold"
        )


@dataclass(frozen=True)
class HeldOutAnswers:
    """Each answer's case is its row of the data set."""

    as_recorded: LabelledAnswers
    with_gaps: dict[str, LabelledAnswers]
    """By scenario."""

    def quality(self, data: Dataset, protocol: str) -> Quality:
        return assess(data.task, self.as_recorded, protocol, data.ages, self.with_gaps)


def cross_validate(
    data: Dataset,
    fit: Fit,
    protocol: Protocol,
    seed: int,
    jobs: int = -1,
    on_fold: Callable[[], None] = lambda: None,
) -> HeldOutAnswers:
    """The answers of all folds and repeats."""
    return cross_validate_beside(lambda: None, data, fit, protocol, seed, jobs, on_fold)[1]


def cross_validate_beside(
    fit_whole: Callable[[], Whole],
    data: Dataset,
    fit: Fit,
    protocol: Protocol,
    seed: int,
    jobs: int,
    on_fold: Callable[[], None],
) -> tuple[Whole, HeldOutAnswers]:
    """Also runs the fit on all the rows, as one more job, so that no core waits for it."""
    if jobs == -1:
        room = _MEMORY // (_MEMORY_OF_A_PROCESS + _MEMORY_OF_A_CELL * _cells(data))
        jobs = max(min(room, cpu_count()), 1)
    work = [delayed(_one_fold)(data, fit, *split) for split in protocol.splits(data, seed)]
    # Without max_nbytes=None, joblib shares large arrays, here patients' values, through files.
    parallel = Parallel(n_jobs=jobs, return_as="generator", max_nbytes=None)
    results = parallel([delayed(fit_whole)(), *work])
    whole, folds = next(results), []
    for fold in results:
        folds.append(fold)
        on_fold()
    joined = LabelledAnswers.joined
    return whole, HeldOutAnswers(
        joined([fold.as_recorded for fold in folds]),
        {name: joined([fold.with_gaps[name] for fold in folds]) for name in folds[0].with_gaps},
    )


def _cells(data: Dataset) -> int:
    return len(data.labels) * len(Layout.of(data.task.fields).field)


def fit_by(method: str) -> Fit:
    return lambda data, seed: fit_predictor(data, find_method(method), seed)[0]


def fold_scenarios(data: Dataset, seed: int, seen: Ints, unseen: Ints) -> dict[str, Mask]:
    """What to hide in one fold's held-out rows, by scenario."""
    return gap_scenarios(data.rows(seen), data.values[unseen], [seed, int(unseen[0])])


def _one_fold(data: Dataset, fit: Fit, seed: int, seen: Ints, unseen: Ints) -> HeldOutAnswers:
    predictor, held_out = fit(data.rows(seen), seed), data.rows(unseen)

    def answered(hidden: Mask | None) -> LabelledAnswers:
        answers = answer_rows(predictor, held_out, hidden)
        return replace(answers, case=unseen[answers.case])

    scenarios = fold_scenarios(data, seed, seen, unseen)
    return HeldOutAnswers(answered(None), {name: answered(h) for name, h in scenarios.items()})
