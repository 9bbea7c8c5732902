import numpy as np
import pytest

from training.estimators.fish_forest import BOUNDS
from training.reproduce.papers.fish_forest import oversample, undersample
from training.reproduce.searches import BUDGETS, grid_search, random_search, swarm_search


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("search", [swarm_search, grid_search, random_search])
def test_every_search_scores_as_many_sizes_and_keeps_the_best(search, budget):
    scored = []

    def nearness(size):
        return -abs(size[0] - 30) - abs(size[1] - 6)

    def food(*size):
        scored.append(size)
        return nearness(size)

    board = search(food, budget, 0)
    assert len(scored) == len(set(scored)) == board.fits == budget
    assert board.best == max(scored, key=nearness)
    least, most = np.array(BOUNDS).T
    assert ((least <= scored) & (scored <= most)).all()


@pytest.mark.parametrize(
    ("resample", "each", "distinct"), [(oversample, 7, 12), (undersample, 2, 6)]
)
def test_random_resampling_balances_the_classes_with_their_own_rows(resample, each, distinct):
    labels = np.repeat([0, 1, 2], [7, 2, 3])
    rows, new_labels = resample(np.arange(12)[:, None], labels, np.random.default_rng(0))
    assert np.bincount(new_labels).tolist() == [each] * 3
    assert labels[rows[:, 0]].tolist() == new_labels.tolist()
    assert len(np.unique(rows)) == distinct
