"""Fits rival classifiers on the same splits, and keeps their held-out answers."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import process_time
from typing import Any, Self, TypeVar

import numpy as np
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.tree import DecisionTreeClassifier

from models.record import Ints
from training.data.dataset import Dataset
from training.data.folds import grouped_folds
from training.estimators.base import ScorerClassifier
from training.evaluation.cross_validation import Protocol
from training.methods import find_method
from training.reports.terminal import progress_bar
from training.reproduce.preparation import Preparation, PreparedRows, as_served, unscaled
from training.reproduce.results import Result, Trial

Split = tuple[int, Ints, Ints]
"""(seed, training rows, held-out rows)."""
Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Entrant:
    name: str
    prepare: Preparation
    """Entrants that share one also share its work."""
    estimator: Callable[[int], Any]
    """Makes an unfitted scikit-learn classifier from a seed."""

    @classmethod
    def served(cls, model: str) -> Self:
        """What `clinfer train` makes, but for calibration, which changes no class."""
        return cls(f"{model}, as served", as_served(model), find_method(model).estimator)

    @classmethod
    def one_field(cls, field: str) -> Self:
        """The best single cut of a field that a clinician already has."""

        def prepare(seen: Dataset, unseen: Dataset, seed: int) -> tuple[PreparedRows, PreparedRows]:
            column = [seen.task.field_names.index(field)]
            training, held_out = (replace(d, values=d.values[:, column]) for d in (seen, unseen))
            return unscaled(training, held_out, seed)

        return cls(f"{field} alone", prepare, lambda seed: DecisionTreeClassifier(max_depth=1))


@dataclass(frozen=True)
class Bench:
    """The settings of one run."""

    protocol: Protocol
    seed: int = 0
    jobs: int = -1
    data_dir: Path | None = None

    def grouped(self, data: Dataset) -> list[Split]:
        return self.protocol.splits(data, self.seed)

    def ungrouped(self, data: Dataset, folds: int) -> list[Split]:
        """One pass of stratified folds that take no notice of patients."""
        each_alone = np.arange(len(data.labels))
        return [
            (self.seed, *fold) for fold in grouped_folds(data.labels, each_alone, folds, self.seed)
        ]

    def holdouts(self, data: Dataset) -> list[Split]:
        """Random stratified 70/30 splits, as many as cross-validation has folds in all."""
        count = self.protocol.folds * self.protocol.repeats
        splitter = StratifiedShuffleSplit(count, test_size=0.3, random_state=self.seed)
        splits = splitter.split(data.values, data.labels)
        return [(self.seed, seen, unseen) for seen, unseen in splits]

    def each_split(
        self,
        title: str,
        data: Dataset,
        splits: Sequence[Split],
        work: Callable[[Dataset, Dataset, int], Outcome],
    ) -> list[Outcome]:
        """`work(training rows, held-out rows, seed)` for each split, in parallel."""
        calls = (
            delayed(work)(data.rows(seen), data.rows(unseen), seed) for seed, seen, unseen in splits
        )
        outcomes = []
        with progress_bar(title, len(splits)) as advance:
            for outcome in Parallel(n_jobs=self.jobs, return_as="generator")(calls):
                outcomes.append(outcome)
                advance()
        return outcomes

    def compare(
        self, title: str, data: Dataset, splits: Sequence[Split], entrants: Sequence[Entrant]
    ) -> dict[str, Result]:
        folds = self.each_split(title, data, splits, lambda *split: dict(_race(entrants, *split)))
        return {name: Result([fold[name] for fold in folds]) for name in folds[0]}


def _race(
    entrants: Iterable[Entrant], seen: Dataset, unseen: Dataset, seed: int
) -> Iterator[tuple[str, Trial]]:
    prepared: dict[Preparation, tuple[PreparedRows, PreparedRows]] = {}
    with warnings.catch_warnings():
        # The papers cap their networks' iterations, so stopping short is part of the method.
        warnings.simplefilter("ignore", ConvergenceWarning)
        for entrant in entrants:
            if entrant.prepare not in prepared:
                prepared[entrant.prepare] = entrant.prepare(seen, unseen, seed)
            yield entrant.name, trial(entrant.estimator(seed), *prepared[entrant.prepare])


def trial(estimator: Any, seen: PreparedRows, unseen: PreparedRows) -> Trial:
    is_ours = isinstance(estimator, ScorerClassifier)
    extras = {"groups": seen.patients, "fields": seen.fields} if is_ours else {}
    start = process_time()
    estimator.fit(seen.x, seen.labels, **extras)
    fitted = process_time()
    answers = estimator.predict(unseen.x)
    answered = process_time()
    scores = (getattr(estimator, "predict_proba", None) or estimator.decision_function)(unseen.x)
    return Trial(
        truth=unseen.labels,
        answers=answers,
        scores=np.column_stack([-scores, scores]) if scores.ndim == 1 else scores,
        fit_seconds=fitted - start,
        answer_seconds=answered - fitted,
    )
