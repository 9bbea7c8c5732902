from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.inference.explanation import shapley_values
from models.scorers.trees import LeafSieve
from models.tasks.task import find_task
from tests.support.data import generated
from training.estimators.parts.trees import lay_out
from training.fitting.predictor import fit_pipeline, new_estimator
from training.methods import METHODS


def random_trees(generator, count, depth, split_chance):
    """Thresholds recur, and some leaves cannot be reached."""

    def split(node):
        if generator.random() < split_chance:
            return generator.choice([0, 2, 3]), generator.integers(-2, 3) / 2, None, None
        return None

    return lay_out([None] * count, split, depth)[0]


@settings(max_examples=60)
@given(st.integers(0, 999), st.integers(1, 9), st.integers(0, 6), st.sampled_from([0.5, 0.8, 1]))
def test_the_sieve_finds_the_leaves_that_a_walk_does(seed, count, depth, split_chance):
    generator = np.random.default_rng(seed)
    trees = random_trees(generator, count, depth, split_chance)
    x = generator.choice([-1e300, -1, -0.5, -0.0, 0, 1e-300, 0.5, 0.7, 1, 1e300], (40, 4))
    sieve = LeafSieve(trees)
    np.testing.assert_array_equal(sieve.nodes[np.arange(count), sieve.leaves(x)], trees.leaves(x))


def test_the_sieve_refuses_a_tree_that_is_too_large():
    with pytest.raises(ValueError, match="more than 64 leaves"):
        LeafSieve(random_trees(np.random.default_rng(0), 1, depth=7, split_chance=1))


@pytest.fixture(scope="module", params=[("two classes", True), ("three classes", False)], ids=str)
def fitted(request):
    """Five fields with categories, which are tested by their ranks or one by one."""
    task = find_task("mammographic-mass")
    data = generated(task, rows=400)
    estimator = new_estimator(task, METHODS["boosted"], 0).set_params(rounds=25)
    if not request.param[1]:
        noisy = np.random.default_rng(0).integers(3, size=400)
        data = replace(data, labels=noisy)
        estimator.set_params(monotonic_cst=None, category_order=None)
    return fit_pipeline(data, METHODS["boosted"], estimator, 0)[0], data.values


def test_contributions_are_the_mean_over_every_order_of_the_fields(fitted):
    pipeline, values = fitted
    ranks = np.array(list(permutations(range(5))))
    for start, end in zip(values[:8], values[9:17], strict=True):
        before, after = (
            pipeline.scores(np.where(changed, end, start).reshape(-1, 5)).reshape(120, 5, -1)
            for changed in (ranks[:, None] < ranks[..., None], ranks[:, None] <= ranks[..., None])
        )
        expected = (after - before).mean(axis=0)
        assert expected.any()
        np.testing.assert_allclose(shapley_values(pipeline, start, end), expected, atol=1e-12)


def test_a_batch_too_large_for_the_cache_scores_as_its_cases_do(fitted):
    pipeline, values = fitted
    alone = [pipeline.scores(row[None])[0] for row in values[:50]]
    together = pipeline.scores(np.tile(values[:50], (100, 1)))
    np.testing.assert_array_equal(together, np.tile(alone, (100, 1)))
