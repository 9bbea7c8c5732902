from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapie.classification import SplitConformalClassifier
from sklearn.linear_model import LogisticRegression

from models.inference.calibration import conformal_rank, softmax
from models.tasks.field import Field
from models.tasks.task import Task
from tests.support.data import generated
from tests.support.population import cohort
from training.fitting.calibration import calibration_folds
from training.fitting.platt import fit_platt
from training.fitting.predictor import fit_predictor
from training.methods import METHODS


@pytest.mark.parametrize(
    ("rate", "patients", "rows", "rank"),
    [
        (0.02, 48, 48, 0),
        (0.02, 49, 49, 1),
        (0.05, 99, 99, 5),
        (0.05, 18, 500, 0),
        (0.05, 39, 390, 11),
    ],
)
def test_conformal_rank(rate, patients, rows, rank):
    assert conformal_rank(rate, patients, rows) == rank


@pytest.mark.parametrize("rows", [130, 257, 510])
def test_the_floor_agrees_with_mapie(rows):
    generator = np.random.default_rng(rows)
    x = generator.normal(size=(rows + 300, 2))
    y = (x[:, 0] + generator.normal(size=len(x)) > 0).astype(int)
    model = LogisticRegression().fit(x[rows:], y[rows:])
    oracle = SplitConformalClassifier(model, 0.95, "lac", prefit=True).conformalize(
        x[:rows], y[:rows]
    )
    theirs = oracle.predict_set(x[rows:])[1][:, :, 0]
    own = np.sort(model.predict_proba(x[:rows])[np.arange(rows), y[:rows]])
    rank, risks = conformal_rank(0.05, rows, rows), model.predict_proba(x[rows:])
    # MAPIE rounds its quantile up, which can take it one row further.
    assert any(((risks >= own[at]) == theirs).all() for at in (rank - 1, rank - 2))


def test_platt_scaling_matches_logistic_regression_when_cases_are_many():
    generator = np.random.default_rng(0)
    score = generator.normal(size=3000)
    labels = (generator.random(3000) < softmax(np.c_[0 * score, 2 * score - 1])[:, 1]).astype(int)
    slope, shift = fit_platt(np.c_[0 * score, score], labels, np.ones(3000), np.full(2, 1e9))
    oracle = LogisticRegression(C=1e9, tol=1e-8).fit(score[:, None], labels)
    assert (slope, shift[1]) == pytest.approx((oracle.coef_[0, 0], oracle.intercept_[0]), abs=1e-3)


@given(st.integers(2, 4), st.sampled_from([-50, -1, 0, 1, 1e6]), st.integers(0, 99))
def test_calibration_never_reverses_the_scores(classes, signal, seed):
    labels = np.arange(24) % classes
    noise = np.random.default_rng(seed).normal(size=(24, classes)) * (seed % 3)
    scores = signal * np.eye(classes)[labels] + noise
    slope, shift = fit_platt(scores, labels, np.ones(24), np.bincount(labels).astype(float))
    assert 0 < slope < np.inf
    assert np.isfinite(shift).all()
    assert classes == 2 or not shift.any()


@pytest.mark.parametrize("noise", [0, 1e-16, 1e-6, 0.01])
@pytest.mark.parametrize("counts", [(70, 30), (160, 20, 20)])
def test_scores_that_say_nothing_give_each_class_its_share(counts, noise):
    """The model that is served never has quite the scores of those that were held out."""
    labels, shares = np.repeat(np.arange(len(counts)), counts), np.divide(counts, sum(counts))
    scores = np.log(shares) + np.random.default_rng(0).normal(0, noise, (len(labels), len(counts)))
    slope, shift = fit_platt(scores, labels, np.ones(len(labels)), np.array(counts, float))
    served = np.log(shares) + 0.01 * np.eye(len(counts))[1]
    assert softmax(served * slope + shift) == pytest.approx(shares, abs=0.05)


def test_trees_that_could_not_split_give_no_certainty():
    data = replace(cohort(20, seed=0), labels=np.repeat([1, 0], [5, 15]))
    predictor, _ = fit_predictor(data, METHODS["boosted"], seed=0)
    assert predictor.predict(data.values).probabilities[:, 1] == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize("fields", [5, 14], ids=["every pattern", "by loss"])
def test_the_miss_rate_holds_whichever_fields_are_absent(fields):
    definitions = [Field(name=f"f{i}", label="", min=0, max=1) for i in range(fields)]
    task = Task(name="made-up", title="", classes=["well", "ill"], fields=definitions)
    predictor, _ = fit_predictor(generated(task, 3000), METHODS["additive"], seed=0)
    fresh, generator = generated(task, 4000, seed=1), np.random.default_rng(2)
    ill = fresh.labels == 1
    missed_by_complete_floor = []
    for kept in [1, 2, 2, 3, 3, 4, fields]:
        values = np.where(generator.permutation(fields) < kept, fresh.values, np.nan)
        found = predictor.predict(values)
        assert 1 - found.plausible[ill, 1].mean() < 0.035
        assert 1 - found.plausible[~ill, 0].mean() < 0.07
        assert found.probabilities[:, 1].mean() == pytest.approx(0.5, abs=0.03)
        logits = predictor.calibration.logits(predictor.pipeline.scorer.scores(found.x), [0])
        floor = predictor.calibration.floors[0, 1]
        missed_by_complete_floor.append((softmax(logits)[ill, 1] < floor).mean())
    assert max(missed_by_complete_floor) > 0.1


def test_the_miss_rate_holds_in_a_wide_table_whatever_share_is_absent():
    definitions = [Field(name=f"f{i}", label="", min=-99, max=99) for i in range(70)]
    task = Task(name="made-up", title="", classes=["well", "ill"], fields=definitions)
    generator, data = np.random.default_rng(0), generated(task, 5000)
    traits = generator.normal(size=(5000, 5)) + 1.2 * data.labels[:, None]
    values = traits[:, np.arange(70) % 5] + generator.normal(0, 1.5, (5000, 70))
    seen = replace(data, values=values).rows(np.arange(1000))
    predictor, _ = fit_predictor(seen, METHODS["additive"], seed=0)
    fresh, ill = values[1000:], data.labels[1000:] == 1
    most_abnormal = (-fresh).argsort().argsort() < 23
    for hidden in (*(generator.random(70) < share for share in (0, 0.3, 0.6, 0.9)), most_abnormal):
        plausible = predictor.predict(np.where(hidden, np.nan, fresh)).plausible
        assert 1 - plausible[ill, 1].mean() < 0.035
    assert predictor.predict(fresh).flagged("ambiguous").mean() < 0.5


@pytest.mark.parametrize(
    ("rows", "one_ill_in", "visits", "folds"),
    [(900, 2, 1, 5), (60_000, 2, 2, 1), (15_000, 2, 1, 2), (60_000, 50, 1, 5), (60_000, 2, 300, 5)],
)
def test_calibration_holds_out_whole_patients_and_no_more_than_a_fifth_of_a_class(
    catalog, rows, one_ill_in, visits, folds
):
    patients = np.arange(rows) // visits
    labels = (patients % one_ill_in == 0).astype(np.intp)
    data = replace(generated(catalog.task("glaucoma"), rows), labels=labels, patients=patients)
    splits = list(calibration_folds(data, seed=0))
    assert len(splits) == folds
    for seen, unseen in splits:
        assert not np.intersect1d(patients[seen], patients[unseen]).size
        assert (np.bincount(labels[unseen]) / np.bincount(labels)).max() < 0.21
    held_out = np.concatenate([unseen for _, unseen in splits])
    assert len(np.unique(held_out)) == len(held_out)
    assert (np.bincount(labels[held_out]) >= np.minimum(np.bincount(labels), 2000)).all()


def test_too_few_patients_flag_every_case_however_many_rows_they_have(catalog):
    data = generated(catalog.task("glaucoma"), 400)
    few = replace(data, patients=data.patients % 60)
    for rows, all_flagged in ((data, False), (few, True)):
        predictor, _ = fit_predictor(rows, METHODS["centroid-euclidean"], seed=0)
        assert predictor.predict(rows.values).flagged("ambiguous").all() == all_flagged
