"""Training rows are recognised, and other patients are not. docs/local-validation.md has both."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from tests.support.data import generated, outside, public
from tests.support.population import cohort, trained, training_cohort
from training.data.fingerprints import Fingerprints, class_summaries, public_fingerprints
from training.local.overlap import (
    LearntRows,
    fitted_on,
    learnt_rows,
    may_have_learnt,
    trained_on,
    with_true_origin,
)
from training.methods import PUBLIC_TASKS


def resaved(data, rows=slice(None), without=()):
    values = data.values.copy()
    values[:, data.task.positions(without)] = np.nan
    return replace(data, values=values, as_read=None, sha256="saved again").rows(rows)


def overlap(model, data):
    return fitted_on(model, data, learnt_rows(model))


def learnt(data):
    return LearntRows(model_version="", trained=Fingerprints.of(data))


@pytest.mark.parametrize("task", PUBLIC_TASKS)
def test_every_shipped_model_knows_a_random_part_of_its_cohort(catalog, task):
    data = public(task)
    assert public_fingerprints(task) == Fingerprints.of(data)
    part = resaved(data, np.random.default_rng(0).random(len(data.labels)) < 0.6)
    assert all(overlap(model, part).is_recognised for model in catalog.models[task].values())


@pytest.mark.parametrize("copies", [1, 2])
def test_the_complete_masses_are_recognised_however_often_they_are_pasted(catalog, copies):
    data = public("mammographic-mass")
    pasted = resaved(data, np.tile(np.flatnonzero(~np.isnan(data.values).any(axis=1)), copies))
    pasted = replace(pasted, patients=np.arange(len(pasted.labels)))
    assert overlap(catalog.model("mammographic-mass"), pasted).share == pytest.approx(1)


def test_a_dropped_examination_or_a_rounded_column_hides_nothing(catalog):
    model, data = catalog.model("glaucoma"), public("glaucoma")
    assert overlap(model, resaved(data, slice(200), ["md", "psd", "ght"])).is_recognised
    rounded = resaved(data, slice(200))
    rounded.values[:, -1] = rounded.values[:, -1].round()
    assert overlap(model, rounded).is_recognised


@pytest.mark.parametrize("task", ["glaucoma", "breast-nuclei"])
@pytest.mark.parametrize("decimals", [0, 1])
def test_saving_with_fewer_decimals_hides_nothing(catalog, task, decimals):
    data = resaved(public(task), slice(0, None, 2))
    rounded = replace(data, values=data.values.round(decimals))
    assert overlap(catalog.model(task), rounded).share > 0.9


@pytest.mark.parametrize("task", ["glaucoma", "breast-cytology"])
def test_no_two_dropped_columns_hide_anything(catalog, task):
    model, data = catalog.model(task), public(task)
    for dropped in combinations(data.task.field_names, 2):
        assert overlap(model, resaved(data, slice(0, None, 2), dropped)).is_recognised, dropped


@pytest.mark.parametrize("task", ["glaucoma", "breast-nuclei", "mammographic-mass"])
@pytest.mark.parametrize(("noise", "copies"), [(0.02, 1), (0.15, 1), (0.2, 3)])
def test_a_public_cohort_with_noise_added_is_no_sites_own(catalog, task, noise, copies):
    data = public(task)
    data = resaved(data, np.tile(np.arange(len(data.labels)), copies))
    is_number = np.array([not (field.categories or field.whole) for field in data.task.fields])
    spread = noise * np.nanstd(data.values, axis=0) * is_number
    values = data.values + spread * np.random.default_rng(0).normal(size=data.values.shape)
    noisy = replace(data, values=values, origin=replace(data.origin, is_public=False))
    assert with_true_origin(noisy).origin.is_public
    assert overlap(catalog.model(task), noisy).is_recognised


@pytest.mark.parametrize("task", PUBLIC_TASKS)
def test_other_patients_with_the_very_same_mix_and_population_are_not_taken_for_noise(task):
    data, generator = resaved(public(task)), np.random.default_rng(0)
    of_class = [np.flatnonzero(data.labels == label) for label in np.unique(data.labels)]
    for _ in range(20):
        # Two draws from one population differ as two hospitals would at their most alike.
        first, second = (
            data.rows(np.concatenate([generator.choice(rows, len(rows)) for rows in of_class]))
            for _ in range(2)
        )
        assert not Fingerprints(
            patients=1, views=[], summaries=class_summaries(first)
        ).is_blurred_in(second)


def test_public_patients_cannot_make_up_a_sites_scarce_class():
    kim, ours = public("glaucoma"), generated(public("glaucoma").task, 400)
    assert with_true_origin(ours).is_local
    ours.labels[:] = np.arange(400) < 70
    ours.values[:60] = kim.values[kim.labels == 1][::4][:60]
    origin = with_true_origin(ours).origin
    assert origin.is_public
    assert "rows with glaucoma" in origin.faults[-1]


def test_another_hospitals_masses_pass_and_without_age_it_says_that_it_cannot_tell(catalog):
    model, (cairo,) = catalog.model("mammographic-mass"), outside("mammographic-mass")
    assert overlap(model, cairo).share == 0
    for masses in (cairo, public("mammographic-mass").rows(slice(300))):
        ageless = overlap(model, resaved(masses, without=["age"]))
        assert ageless.share is None
        assert "too few to tell" in ageless.warning


@pytest.mark.parametrize("task", ["mammographic-mass", "breast-cytology"])
def test_with_graded_fields_chance_matches_pass_and_a_mixed_file_does_not(catalog, task):
    data, generator = resaved(public(task)), np.random.default_rng(0)
    for _ in range(20):
        is_seen = generator.permutation(data.patients.max() + 1)[data.patients] % 3 > 0
        seen, new = np.flatnonzero(is_seen), np.flatnonzero(~is_seen)
        rows, model = learnt(data.rows(seen)), catalog.model(task)
        for others in (new, new[data.labels[new] == 0]):
            assert not trained_on(model, data.rows(others), rows).is_recognised
        mixed = np.r_[new, generator.permutation(seen)[: len(new)]]
        assert trained_on(model, data.rows(mixed), rows).is_recognised


@pytest.mark.parametrize(("copied", "is_recognised"), [(0, False), (30, False), (100, True)])
def test_a_third_is_refused_and_less_is_warned_of(copied, is_recognised):
    seen, mixed = training_cohort(), cohort(300, 1)
    mixed.values[:copied], mixed.labels[:copied] = seen.values[:copied], seen.labels[:copied]
    measured = trained_on(trained(), mixed, learnt(seen))
    assert measured.share == pytest.approx(copied / 300, abs=0.01)
    assert (measured.is_recognised, bool(measured.warning)) == (is_recognised, copied > 0)


def test_with_no_fingerprints_the_whole_training_file_is_still_recognised():
    assert overlap(trained(), resaved(training_cohort())).is_recognised
    assert not any(overlap(trained(), cohort(600, seed)).is_recognised for seed in range(30))


def test_single_rows_can_be_told_without_their_class():
    seen = training_cohort()
    values = np.vstack([seen.values[:3], cohort(2, 1).values])
    assert may_have_learnt(trained(), values, learnt(seen)).tolist() == [True] * 3 + [False] * 2
    assert may_have_learnt(trained(), values, learnt_rows(trained())) is None
