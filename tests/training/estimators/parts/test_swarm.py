import numpy as np
import pytest

from training.estimators.parts.swarm import Swarm

SQUARE = ((0, 100), (0, 100))
HERE = np.array([0.5, 0.5])


def eastward(east, north):
    return east


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_a_peak_and_counts_each_point_once(seed):
    calls = []

    def food(east, north):
        calls.append((east, north))
        return -np.hypot(east - 18, north - 90)

    board = Swarm(food, SQUARE, seed).search()
    assert board.fits == len(calls) == len(set(calls))
    assert np.abs(np.subtract(board.best, (18, 90))).max() <= 3
    assert 0 <= np.min(calls) <= np.max(calls) <= 100


def test_it_keeps_to_a_number_of_fits():
    assert Swarm(eastward, SQUARE, most_fits=25).search().fits == 25


def test_swarming_heads_for_the_centre_and_following_for_the_best():
    swarm, seen = Swarm(eastward, SQUARE), np.array([[0.8, 0.8], [0.6, 0.2]])
    to_centre, to_best = swarm.swarm(HERE, seen) - HERE, swarm.follow(HERE, seen) - HERE
    assert 0 < to_centre[0] <= 0.1
    assert to_centre[1] == 0
    assert 0 < to_best[0] == to_best[1] <= 0.1 / np.sqrt(2)


@pytest.mark.parametrize("seen", [[[0.9, 0.5]] * 7, [[0.1, 0.5]], np.empty((0, 2))])
def test_a_fish_joins_no_crowd_no_worse_spot_and_nobody(seen):
    swarm = Swarm(eastward, SQUARE)
    assert swarm.swarm(HERE, np.array(seen)) is None
    assert swarm.follow(HERE, np.array(seen)) is None


def test_preying_moves_uphill_or_after_ten_attempts_at_random():
    assert Swarm(eastward, SQUARE).prey(HERE)[0] > 0.5
    barren = Swarm(lambda east, north: 0, ((0, 10**6), (0, 10**6)))
    assert 0 < np.linalg.norm(barren.prey(HERE) - HERE) <= 0.1
    assert barren.board.fits == 1 + 10
