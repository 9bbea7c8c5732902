"""What every entry of METHODS must do. Apart from the public sets, all rows here are generated."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from models.answers.comparing import same_answer
from models.answers.documents import answer_cases
from models.errors import TrainingError
from models.inference.predictor import Predictor
from models.store.artifact import load_model
from models.tasks.field import Field
from models.tasks.task import Task, find_task
from tests.support.data import as_cases, data_file, generated
from tests.support.oracles import ORACLES
from training.data.dataset import Dataset, Origin
from training.data.folds import grouped_folds
from training.data.public import read_table
from training.evaluation.cross_validation import Protocol
from training.fitting.predictor import fit_pipeline, fit_predictor
from training.methods import METHODS, find_method
from training.train import train

pytestmark = pytest.mark.parametrize("name", METHODS)

WORKING = 0.75  # Accuracy on three generated classes, where chance is a third.
# Two classes with categories and a stratum for each pattern of gaps; three with 20 numbers.
both_tasks = pytest.mark.parametrize("task", ["mammographic-mass", "glaucoma-staging"])


@cache
def cohort(task, seed=0):
    return generated(find_task(task), rows=90, seed=seed, gaps=0.04)


@cache
def fitted(name, task):
    return fit_predictor(cohort(task), METHODS[name], seed=0)


def scores_of(name, data, values):
    method = METHODS[name]
    pipeline, _ = fit_pipeline(data, method, method.estimator(0), seed=0)
    return pipeline.scores(pipeline.imputer.fill(values).values)


def test_passes_scikit_learns_checks(name):
    # The checks fit a hundred times, so the long searches are left out.
    settled = {
        "boosted": {"rounds": 10},
        "fish-forest": {"trees": 5, "depth": 4},
        "h-svm": {"patterns": "theta", "gamma": 0.2, "C": 3},
    }
    estimator = METHODS[name].estimator(0).set_params(**settled.get(name, {}))
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@both_tasks
def test_a_row_scores_exactly_as_it_does_in_a_batch(name, task):
    predictor, _ = fitted(name, task)
    scorer, values = predictor.pipeline.scorer, cohort(task, seed=1).values
    found = predictor.predict(values)
    alone = [scorer.scores(row[None])[0] for row in found.x]
    np.testing.assert_array_equal(scorer.scores(np.tile(found.x, (9, 1))), np.tile(alone, (9, 1)))
    singly = [predictor.predict(row[None]).probabilities[0] for row in values]
    np.testing.assert_allclose(singly, found.probabilities, atol=1e-12)
    assert scorer.scores(found.x[:0]).shape == (0, len(predictor.task.classes))


@both_tasks
def test_saving_and_loading_changes_nothing(name, task):
    predictor, _ = fitted(name, task)
    loaded, values = Predictor.model_validate_json(predictor.model_dump_json()), cohort(task).values
    assert loaded.model_dump_json() == predictor.model_dump_json()
    np.testing.assert_array_equal(
        loaded.predict(values).probabilities, predictor.predict(values).probabilities
    )


@both_tasks
def test_class_and_probability_agree(name, task):
    predictor, estimator = fitted(name, task)
    found = predictor.predict(cohort(task, seed=1).values)
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)
    if found.threshold is None:
        np.testing.assert_array_equal(found.answer, found.probabilities.argmax(axis=1))
    else:
        np.testing.assert_array_equal(found.answer, found.probabilities[:, 1] >= found.threshold)
    if found.threshold is None or not METHODS[name].aims_at_sensitivity:
        np.testing.assert_array_equal(found.answer, estimator.predict(found.x))


def test_a_seed_gives_the_same_model(name):
    again, _ = fit_predictor(cohort("mammographic-mass"), METHODS[name], seed=0)
    assert again.model_dump_json() == fitted(name, "mammographic-mass")[0].model_dump_json()


def test_settled_choices_give_the_same_model_without_a_search(name):
    predictor, estimator = fitted(name, "glaucoma-staging")
    pipeline, _ = fit_pipeline(cohort("glaucoma-staging"), METHODS[name], estimator.settled(), 0)
    assert pipeline.model_dump_json() == predictor.pipeline.model_dump_json()


@both_tasks
def test_the_scorer_matches_the_library_that_fitted_it(name, task):
    predictor, _ = fitted(name, task)
    x, new = (predictor.predict(cohort(task, seed).values).x for seed in (0, 1))
    estimator = METHODS[name].estimator(0)
    ours, theirs = ORACLES[type(estimator)](estimator, x, cohort(task).labels, new)
    rounding = {"fish-forest": 1e-3, "additive": 1e-3, "boosted": 2e-5}
    np.testing.assert_allclose(ours, theirs, atol=rounding.get(name, 1e-8))


@both_tasks
def test_evidence_is_plain_json_that_a_page_can_show(name, task):
    predictor, _ = fitted(name, task)
    for x in predictor.predict(cohort(task, seed=1).values[:10]).x:
        evidence = predictor.pipeline.scorer.evidence(x, predictor.legend)
        assert evidence
        assert json.loads(json.dumps(evidence, allow_nan=False)) == evidence
        for value in evidence.values():
            if isinstance(value, dict):
                assert {type(number) for number in value.values()} <= {int, float}
            elif isinstance(value, list):
                assert all(type(text) is str for text in value)
            else:
                assert type(value) in (str, int, float)


def _numbers(stored):
    if isinstance(stored, dict | list):
        parts = stored.values() if isinstance(stored, dict) else stored
        return [number for part in parts for number in _numbers(part)]
    return [stored] if isinstance(stored, float) else []


def test_the_scorer_holds_nothing_of_a_patient_who_stands_apart(name):
    """Five rows of one patient would make a cluster or leaf of their own, if rows were counted."""
    generator = np.random.default_rng(0)
    labels = np.r_[np.arange(400) % 2, [1] * 5]
    x = generator.normal(size=(405, 6)) + labels[:, None]
    x[400:] = generator.uniform(11, 12, 6)
    estimator = METHODS[name].estimator(0).fit(x, labels, groups=np.minimum(np.arange(405), 400))
    stored = np.array(_numbers(estimator.scorer_.model_dump(mode="json")))
    assert len(stored) > 6
    assert np.abs(stored[:, None] - x[400]).min() > 1e-4


def test_staging_trains_and_answers_from_generated_rows(name):
    model = train(cohort("glaucoma-staging"), name, protocol=Protocol(2, 1), jobs=1).model
    assert model.card.quality.overall.accuracy.value > WORKING
    new = cohort("glaucoma-staging", seed=1)
    cases = as_cases(new.task, new.values)
    answers = answer_cases(model, cases, [True])
    said = [new.task.classes.index(answer["class"]) for answer in answers]
    assert np.mean(said == new.labels) > WORKING
    assert answers[0]["explanation"]["evidence"]
    reloaded = load_model(model.content, "the file")
    assert same_answer(answer_cases(reloaded, cases, [True]), answers, tolerance=0)


def test_six_classes_on_dermatology(name):
    table = read_table(data_file("dermatology.data"))
    fields = [Field(name=f"sign_{n}", label="Sign", min=0, max=100, whole=True) for n in range(34)]
    task = Task(name="skin", title="Skin", classes=list("abcdef"), fields=fields)
    labels, patients = table[:, 34].astype(np.intp) - 1, np.arange(len(table))
    data = Dataset(task, table[:, :34], labels, patients, Origin("Dermatology", "UCI"), "0")
    seen, unseen = next(grouped_folds(labels, patients, 3, seed=0))
    predictor, _ = fit_predictor(data.rows(seen), METHODS[name], seed=0)
    found = predictor.predict(data.values[unseen])
    assert found.probabilities.shape == (len(unseen), 6)
    # The commonest class is 31%. The tree's clusters are drawn without the diagnosis.
    assert np.mean(found.answer == labels[unseen]) > (0.7 if name == "kmeans-tree" else 0.85)


def test_the_fewest_rows_allowed_give_a_model_that_flags_every_answer(name):
    data = generated(find_task("mammographic-mass"), rows=10)
    data.require_trainable()
    found = fit_predictor(data, METHODS[name], seed=0)[0].predict(data.values)
    assert np.isfinite(found.probabilities).all()
    assert found.flagged("ambiguous").all()


def test_a_constant_and_a_nearly_empty_column_leave_a_working_model(name):
    data, new = cohort("glaucoma-staging"), cohort("glaucoma-staging", seed=1)
    values, unseen = data.values.copy(), new.values.copy()
    values[:, 0] = unseen[:, 0] = 1.1
    values[5:, 1] = unseen[:, 1] = np.nan
    answers = scores_of(name, replace(data, values=values), unseen).argmax(axis=1)
    assert np.mean(answers == new.labels) > WORKING


def test_identical_rows_give_finite_scores(name):
    data = generated(find_task("glaucoma"), rows=40)
    same = replace(data, values=np.tile(data.values[0], (40, 1)))
    assert np.isfinite(scores_of(name, same, data.values)).all()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data.rows(np.arange(6)), "Class 'healthy' has 2 patient"),
        (lambda data: data.rows(np.r_[2, np.flatnonzero(data.labels < 2)]), "'moderate' has 1"),
        (lambda data: replace(data, patients=data.labels), "Class 'mild' has 1 patient"),
        (
            lambda data: replace(data, values=data.values * np.r_[np.nan, np.ones(19)]),
            "Field 'rim_area' needs values from at least 5 patients",
        ),
    ],
    ids=["too few rows", "a class of one", "one patient a class", "an empty column"],
)
def test_too_little_data_is_refused_by_its_cause(name, spoil, cause):
    with pytest.raises(TrainingError, match=cause):
        train(spoil(cohort("glaucoma-staging")), name)


def test_rows_past_the_limit_are_refused(name):
    method = find_method(name, rows=10_000)
    if method.max_rows is None:
        assert find_method(name, rows=100_000) is method
    else:
        with pytest.raises(TrainingError, match="--model additive"):
            find_method(name, rows=method.max_rows + 1)


def test_it_is_shipped_for_its_tasks_and_no_others(name, catalog):
    shipped = {task for task, models in catalog.models.items() if name in models}
    assert shipped == set(METHODS[name].shipped_for)
