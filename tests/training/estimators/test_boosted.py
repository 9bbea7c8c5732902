from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

from models.tasks.field import Field
from models.tasks.task import Task, find_task
from tests.support.data import generated
from tests.support.follow_up import followed, true_risk
from tests.support.oracles import ORACLES
from training.estimators.boosted import BoostedClassifier
from training.fitting.predictor import fit_pipeline, new_estimator
from training.methods import METHODS

BOOSTED = METHODS["boosted"]


def interacting(rows, seed=0, classes=2):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(rows, 5))
    signal = x[:, 0] * x[:, 1] + (x[:, 2] > 1) + generator.normal(0, 0.3, rows)
    return x, np.quantile(signal, np.arange(1, classes) / classes).searchsorted(signal)


def pipeline_of(data, **settings):
    estimator = new_estimator(data.task, BOOSTED, 0).set_params(**settings)
    return fit_pipeline(data, BOOSTED, estimator, 0)[0]


@pytest.mark.parametrize(("classes", "directions"), [(2, [1, 0, -1, 0, 0]), (4, None)])
def test_it_gives_scikit_learns_scores_with_weights_and_directions(classes, directions):
    x, labels = interacting(600, classes=classes)
    weights = np.random.default_rng(0).uniform(0.2, 1, len(x))
    estimator = BoostedClassifier(monotonic_cst=directions)
    ours, theirs = ORACLES[BoostedClassifier](estimator, x, labels, x[::-1], weights)
    np.testing.assert_allclose(ours, theirs, atol=2e-5)


def test_it_learns_fields_that_act_together():
    new, labels = interacting(500, seed=1)
    assert BoostedClassifier().fit(*interacting(1000)).score(new, labels) > 0.78


@pytest.mark.parametrize("classes", [2, 3])
def test_every_leaf_holds_five_patients_however_many_rows_each_has(classes):
    generator = np.random.default_rng(0)
    x, labels = interacting(120, classes=classes)
    patients = np.arange(120).repeat(generator.choice([1, 2, 30], 120))
    x = x[patients] + generator.normal(0, 0.01, (len(patients), 5))

    def fewest_in_a_leaf(groups):
        trees = BoostedClassifier(rounds=20).fit(x, labels[patients], groups).scorer_.trees
        reached = np.unique(trees.leaves(x) * 120 + patients[:, None]) // 120
        return np.bincount(reached, minlength=len(trees.left))[trees.is_leaf].min()

    assert fewest_in_a_leaf(patients) >= 5
    assert fewest_in_a_leaf(None) == 1


def test_it_stops_by_patients_that_it_has_not_seen():
    """The labels are noise, which held-out rows of known patients would go on rewarding."""
    generator = np.random.default_rng(0)
    patients = np.arange(150).repeat(5)
    x, labels = generator.normal(size=(150, 5))[patients], generator.integers(2, size=150)[patients]
    assert BoostedClassifier().fit(x, labels, patients).rounds_ < 50
    assert BoostedClassifier().fit(x, labels).rounds_ > 100


def staged_task():
    fields = [
        Field(name="size", label="Size", min=0, max=100, risk="rises"),
        Field(name="reserve", label="Reserve", min=0, max=100, risk="falls"),
        Field(
            name="edge",
            label="Edge",
            categories={name: [] for name in ("ragged", "smooth", "lobed", "round", "blurred")},
            risk_order=[["smooth", "round"], "lobed", "blurred", "ragged"],
        ),
    ]
    return Task(name="stage", title="Stage", classes=[*"abcd"], healthy="b", fields=fields)


def worsenings(field, generator):
    if field.categories:
        position = list(field.categories).index
        pairs = [pair for levels in pairwise(field.risk_levels) for pair in product(*levels)]
        return [(position(better), position(worse)) for better, worse in pairs]
    return pairwise(np.sort(generator.uniform(*field.limits, 12))[:: field.direction])


@pytest.mark.parametrize("task", [find_task("mammographic-mass"), staged_task()], ids=["2", "4"])
def test_no_worse_value_lowers_a_risk_even_through_gaps(task):
    """The generated classes ignore the directions, so the data pull against many of them."""
    data, generator = generated(task, rows=600, gaps=0.1), np.random.default_rng(0)
    pipeline = pipeline_of(replace(data, patients=data.patients // 3), rounds=30)
    cases, rises = generated(task, rows=100, seed=1, gaps=0.3).values, []
    for at, field in enumerate(task.fields):
        for pair in worsenings(field, generator):
            better, worse = (
                pipeline.scores(pipeline.imputer.fill(changed).values)
                for changed in (np.where(np.arange(len(task.fields)) == at, v, cases) for v in pair)
            )
            rises.append((worse - better) - (worse - better)[:, [task.healthy_index]])
    assert np.min(rises) >= -1e-12
    assert np.max(rises) > 0.3


def test_an_ordered_field_tells_each_of_its_ranks_apart():
    data = generated(task := staged_task(), rows=1500)
    generator = np.random.default_rng(0)
    edge = generator.integers(5, size=1500)
    ill = generator.random(1500) < np.array([0.9, 0.1, 0.35, 0.1, 0.65])[edge]
    labels = np.where(ill, generator.choice([0, 2, 3], 1500), task.healthy_index)
    values = np.column_stack([data.values[:, :2], edge])
    pipeline = pipeline_of(replace(data, values=values, labels=labels), rounds=30)
    ragged, smooth, lobed, round_, blurred = pipeline.scores(
        np.array([[50, 50, category] for category in range(5)], dtype=float)
    )[:, 0]
    assert smooth == round_ < lobed < blurred < ragged


def test_it_allows_for_short_follow_up():
    pipeline, new = pipeline_of(followed(2000, last_visit=70)), followed(2000, seed=1).values
    risk = 1 / (1 + np.exp(-np.diff(pipeline.scores(new))[:, 0]))
    assert risk.mean() == pytest.approx(true_risk(new).mean(), abs=0.04)


def test_many_classes_share_a_fixed_number_of_trees():
    x, labels = interacting(200, classes=20)
    estimator = BoostedClassifier().fit(x, labels)
    assert estimator.scorer_.trees.count == 20 * estimator.rounds_ <= 600


def test_a_long_table_keeps_the_trees_that_it_grew_while_stopping():
    x, labels = interacting(26_000)
    estimator = BoostedClassifier().fit(x[:, 2:3], labels)
    assert 10 <= estimator.rounds_ == estimator.scorer_.trees.count < 100
    assert estimator.predict([[0.9], [1.1]]).tolist() == [0, 1]


def test_every_column_is_opened_to_the_trees_only_where_fields_act_only_together():
    generator = np.random.default_rng(0)
    x = np.column_stack([generator.normal(size=(3000, 2)), generator.random((3000, 20)) < 0.2])
    chequered = (np.floor(1.5 * x[:, 0]) + np.floor(1.5 * x[:, 1])) % 2
    plain = x[:, 0] + x[:, 1] + generator.normal(size=3000) > 0
    shares = [BoostedClassifier().fit(x, labels).column_share_ for labels in (chequered, plain)]
    assert shares == [1.0, 0.3]
