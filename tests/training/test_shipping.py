"""The shipped files are what training gives, are good enough, and hold no patient's row."""

import json
from functools import cache

import numpy as np
import pytest

from models.answers.comparing import same_answer
from models.store.catalog import SHIPPED_MODELS, model_files
from models.tasks.task import find_task
from tests.support.data import outside, public
from training.evaluation.answering import answer_rows
from training.evaluation.cross_validation import Protocol
from training.evaluation.gaps import MOST_ABNORMAL_HIDDEN, gap_scenarios
from training.fitting.predictor import fit_predictor
from training.local.other_hospitals import outside_result
from training.methods import METHODS, PUBLIC_TASKS
from training.train import train

SHIPPED = [(task, name) for name, method in METHODS.items() for task in method.shipped_for]


def test_exactly_the_contracts_models_are_shipped():
    assert {(path.parent.name, path.stem) for path in model_files(SHIPPED_MODELS)} == set(SHIPPED)
    assert len(SHIPPED) == 25


@pytest.mark.parametrize(("task", "name"), SHIPPED)
def test_retraining_gives_the_shipped_models_answers(catalog, task, name):
    shipped, data = catalog.model(task, name), public(task)
    again, _ = fit_predictor(data, METHODS[name], shipped.card.provenance.seed)
    for hidden in (None, *gap_scenarios(data, data.values, seed=0).values()):
        stored, fitted = (answer_rows(p, data, hidden) for p in (shipped.predictor, again))
        np.testing.assert_allclose(fitted.probabilities, stored.probabilities, atol=1e-4)
        # A case that sets a threshold lies on it, and rounding can put it on either side.
        differs = (fitted.answer != stored.answer) | (fitted.raised != stored.raised).any(axis=1)
        assert differs.sum() <= 2


@cache
def measured_again(task):
    return train(public(task), "additive", jobs=1).model.card.quality


@pytest.mark.parametrize("task", PUBLIC_TASKS)
def test_evaluating_again_gives_the_shipped_card(catalog, task):
    stored, again = (
        quality.model_dump(mode="json", include={"overall", "by_missing", "at_lower_prevalence"})
        for quality in (catalog.model(task).card.quality, measured_again(task))
    )
    # Loose enough for a case that rounding puts on the other side of a threshold.
    assert same_answer(stored, again, 0.01)


@pytest.mark.parametrize("task", ["glaucoma", "mammographic-mass", "breast-prognosis"])
def test_every_shipped_card_has_its_models_results_at_other_hospitals(catalog, task):
    for model in catalog.models[task].values():
        stored = [result.model_dump(mode="json") for result in model.card.other_hospitals]
        again = [outside_result(model, data).model_dump(mode="json") for data in outside(task)]
        assert same_answer(stored, again, 1e-4)


def vectors(node):
    """Every list of numbers in a document, and every row and column of its matrices."""
    children = list(node.values()) if isinstance(node, dict) else node
    if not isinstance(children, list):
        return
    if children and all(isinstance(child, int | float) for child in children):
        yield np.array(children, dtype=float)
    elif children and all(isinstance(c, list) and len(c) == len(children[0]) for c in children):
        for line in (*children, *map(list, zip(*children, strict=True))):
            yield from vectors(line)
    else:
        for child in children:
            yield from vectors(child)


def patients_in(document, model, data):
    """How many stored vectors are a row of the data, as measured or in any of our scalings."""
    pipeline = model.predictor.pipeline
    filled = pipeline.imputer.fill(data.values).values
    x = pipeline.standardise(filled)
    unit = (x - x.min(axis=0)) / np.maximum(np.ptp(x, axis=0), 1e-12)
    forms = []
    for form in (filled, x, unit, pipeline.imputer.to_normal(filled)):
        # Grades repeat, and a row that five patients share is no one's own.
        rows, counts = np.unique(form, axis=0, return_counts=True)
        forms.append(rows[counts < 5])
    return sum(
        np.isclose(rows, vector, rtol=1e-4, atol=1e-6).all(axis=1).any()
        for vector in vectors(document)
        for rows in forms
        if len(vector) == rows.shape[1]
    )


@pytest.mark.parametrize(("task", "name"), SHIPPED)
def test_no_patients_row_is_stored(catalog, task, name):
    model, data = catalog.model(task, name), public(task)
    assert patients_in(json.loads(model.content), model, data) == 0


def test_that_search_would_find_support_vectors(catalog):
    model, data = catalog.model("breast-nuclei"), public("breast-nuclei")
    leak = {"support": model.predictor.pipeline.standardise(data.values[:3]).T.tolist()}
    assert patients_in(leak, model, data) == 3


@pytest.mark.parametrize(
    ("task", "auc", "brier", "unflagged"),
    [
        ("breast-cytology", 0.9925, 0.028, 0.85),
        ("breast-nuclei", 0.993, 0.023, 0.85),
        ("breast-recurrence", 0.68, 0.14, 0.40),
        ("breast-prognosis", 0.72, 0.21, 0.15),
        ("mammographic-mass", 0.895, 0.125, 0.20),
        ("glaucoma", 0.970, 0.064, 0.60),
    ],
)
def test_the_default_model_keeps_its_quality(task, auc, brier, unflagged):
    overall = measured_again(task).overall
    assert overall.auc.value >= auc
    assert overall.brier.value <= brier
    assert 1 - overall.flag_rates["case"] >= unflagged


@pytest.mark.parametrize(
    "task", [task for task in PUBLIC_TASKS if not find_task(task).horizon_months]
)
def test_a_diagnostic_default_model_rarely_misses_disease_unflagged_whatever_is_hidden(task):
    missed = {gaps.name: gaps.measures.missed_unflagged for gaps in measured_again(task).by_missing}
    assert MOST_ABNORMAL_HIDDEN in missed
    assert {name: rate.value for name, rate in missed.items() if rate.value > 0.03} == {}


@pytest.mark.parametrize(
    ("task", "name", "least_accuracy"),
    [
        ("breast-nuclei", "h-svm", 0.94),
        ("mammographic-mass", "kmeans-knn-svm", 0.80),
        ("glaucoma", "kmeans-tree", 0.83),
        ("breast-nuclei", "fish-forest", 0.93),
    ],
)
def test_a_published_method_keeps_its_quality(task, name, least_accuracy):
    """On fewer folds than its card's, since these are slow to fit."""
    overall = train(public(task), name, protocol=Protocol(5, 1), jobs=1).model.card.quality.overall
    assert overall.accuracy.value >= least_accuracy
    assert overall.missed_unflagged.value <= 0.03
