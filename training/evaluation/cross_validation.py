"""Repeated, stratified cross-validation by patient, of the very predictor that is served."""

from collections.abc import Callable
from dataclasses import dataclass

from joblib import Parallel, delayed

from models.inference.predictor import Predictor
from models.record import Ints
from training.data.dataset import Dataset
from training.fitting.folds import grouped_folds
from training.fitting.predictor import fit_predictor
from training.measures.outcomes import Outcomes, gap_scenarios, outcomes_of
from training.methods import find_method

# Past this, repeats no longer steady the figures enough to pay for their time.
_MANY_ROWS = 2000
# Past this, a fold on every core would take gigabytes, so that is done only when asked for.
_ROWS_FOR_ONE_JOB = 25_000

Fit = Callable[[Dataset, int], Predictor]
"""Makes a predictor from training rows and a seed."""


@dataclass(frozen=True)
class Protocol:
    folds: int
    repeats: int

    @classmethod
    def suited_to(cls, data: Dataset) -> "Protocol":
        if len(data.labels) > _MANY_ROWS:
            return cls(folds=5, repeats=1)
        return cls(folds=min(10, *data.patients_by_class()), repeats=3)

    def splits(self, data: Dataset, seed: int) -> list[tuple[int, Ints, Ints]]:
        """(the repeat's seed, training rows, held-out rows) for each fit."""
        return [
            (repeat, seen, unseen)
            for repeat in range(seed, seed + self.repeats)
            for seen, unseen in grouped_folds(data.labels, data.patients, self.folds, repeat)
        ]

    def __str__(self) -> str:
        return (
            f"{self.folds}-fold stratified cross-validation, grouped by patient, {self.repeats} "
            "repeat(s), with every step fitted inside the fold"
        )


def cross_validate(
    data: Dataset,
    fit: Fit,
    protocol: Protocol,
    seed: int,
    jobs: int = -1,
    on_fold: Callable[[], None] = lambda: None,
) -> dict[str, Outcomes]:
    """The held-out answers of all repeats, by scenario of gaps."""
    work = (delayed(_one_fold)(data, fit, *split) for split in protocol.splits(data, seed))
    if jobs == -1 and len(data.labels) > _ROWS_FOR_ONE_JOB:
        jobs = 1
    folds = []
    for fold in Parallel(n_jobs=jobs, return_as="generator")(work):
        folds.append(fold)
        on_fold()
    return {name: Outcomes.joined([fold[name] for fold in folds]) for name in folds[0]}


def fit_by(method: str) -> Fit:
    return lambda data, seed: fit_predictor(data, find_method(method), seed)[0]


def _one_fold(data: Dataset, fit: Fit, seed: int, seen: Ints, unseen: Ints) -> dict[str, Outcomes]:
    predictor = fit(data.rows(seen), seed)
    return {
        name: outcomes_of(predictor, data.given_without(hidden), unseen)
        for name, hidden in gap_scenarios(data.task, len(data.labels), seed).items()
    }
