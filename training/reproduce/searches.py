"""Sets the fish swarm against grid and random search, each scoring as many forest sizes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from math import isqrt

import numpy as np

from models.record import Floats, Ints
from models.scorers.fish_forest import FishForestScorer
from training.data.dataset import Dataset
from training.estimators.base import ScorerClassifier
from training.estimators.fish_forest import BOUNDS, FishForestClassifier, ForestTrials
from training.estimators.parts.forest import ForestGrower
from training.estimators.parts.swarm import Bulletin, Swarm
from training.reproduce.engine import trial
from training.reproduce.preparation import standardised
from training.reproduce.results import Trial

# Squares, so that a grid uses them up. The greater takes every depth that there is.
BUDGETS = (25, 81)

Food = Callable[..., float]


def swarm_search(food: Food, budget: int, seed: int) -> Bulletin:
    return Swarm(food, BOUNDS, seed, most_fits=budget).search()


def grid_search(food: Food, budget: int, seed: int) -> Bulletin:
    axes = (np.linspace(*bounds, isqrt(budget)).round().astype(int).tolist() for bounds in BOUNDS)
    return Bulletin({point: food(*point) for point in product(*axes)})


def random_search(food: Food, budget: int, seed: int) -> Bulletin:
    sizes = list(product(*(range(least, most + 1) for least, most in BOUNDS)))
    drawn = np.random.default_rng(seed).choice(len(sizes), budget, replace=False)
    return Bulletin({sizes[index]: food(*sizes[index]) for index in drawn})


_SEARCHES = {"Swarm": swarm_search, "Grid": grid_search, "Random": random_search}


@dataclass(frozen=True)
class Searched:
    board: Bulletin
    trial: Trial
    """Of the size that it chose."""


class _Sized(ScorerClassifier):
    """The forest alone, on columns that are already chosen."""

    def __init__(self, grower: ForestGrower, trees: int, depth: int) -> None:
        self.grower = grower
        self.trees = trees
        self.depth = depth

    def _learn(self, x: Floats, labels: Ints, patients: Ints) -> FishForestScorer:
        return self.grower.grow(x, labels, patients, self.trees, self.depth)[0]


def run_searches(seen: Dataset, unseen: Dataset, seed: int) -> dict[tuple[str, int], Searched]:
    """By search and budget. All score sizes by one inner cross-validation of the training rows."""
    training, held_out = standardised(seen, unseen, seed)
    rows = training.x, training.labels, training.patients
    grower = FishForestClassifier(trees=1, depth=1, random_state=seed).fit(*rows).grower_
    food = ForestTrials(grower, *rows)
    # The folds of a repeat share a seed, and would all draw the same sizes from it.
    own_seed = seed + int(unseen.patients.sum())
    boards = {
        (name, budget): search(food, budget, own_seed)
        for budget in BUDGETS
        for name, search in _SEARCHES.items()
    }
    return {
        key: Searched(board, trial(_Sized(grower, *board.best), training, held_out))
        for key, board in boards.items()
    }
