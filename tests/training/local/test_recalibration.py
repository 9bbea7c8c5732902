from dataclasses import replace

import numpy as np
import pytest

from models.errors import TrainingError
from tests.support.population import QUICK, cohort, trained, training_cohort
from training.local import recalibration
from training.local.other_hospitals import with_outside_results
from training.local.validation import validate

CLINIC = {"mix": (0.8, 0.2), "offset": -0.6}


def recalibrate(model, data):
    return recalibration.recalibrate(model, data, protocol=QUICK, jobs=1)


@pytest.fixture(scope="module")
def adapted():
    return recalibrate(trained(), cohort(600, 1, **CLINIC)).model


def test_it_mends_probabilities_and_misses_on_later_patients(adapted):
    later = cohort(3000, 2, **CLINIC)
    before, after = validate(trained(), later), validate(adapted, later)
    assert (before.verdict, after.verdict) == ("needs recalibrating", "holds")
    assert before.local.overall.missed_unflagged.value > 0.08
    assert after.local.overall.missed_unflagged.value < 0.03


def test_it_keeps_the_scorer_and_says_what_it_came_from(adapted):
    source = trained()
    for part in ("pipeline", "typicality", "centroids"):
        kept, was = getattr(adapted.predictor, part), getattr(source.predictor, part)
        assert kept.model_dump_json() == was.model_dump_json()
    assert adapted.card.provenance.recalibrated_from == source.version
    assert "600 patients of Made up" in adapted.card.method
    again = recalibrate(adapted, cohort(600, 1, **CLINIC)).model.card
    assert again.provenance.recalibrated_from == source.version
    assert again.method == adapted.card.method


def test_a_rows_own_label_has_no_part_in_its_held_out_answer(monkeypatch):
    local = cohort(90, 1)
    splits = QUICK.splits(local, 0)
    monkeypatch.setattr(type(QUICK), "splits", lambda *_: splits)
    held_out = splits[0][2]
    labels = local.labels.copy()
    labels[held_out[:8]] = 1 - labels[held_out[:8]]
    first, second = (
        recalibrate(trained(), own).held_out.as_recorded.probabilities
        for own in (local, replace(local, labels=labels))
    )
    assert np.array_equal(first[: len(held_out)], second[: len(held_out)])
    assert not np.allclose(first[len(held_out) :], second[len(held_out) :])


def test_too_few_cases_for_a_rate_flags_every_answer_and_says_so():
    assert not trained().predictor.scarce_classes
    model = recalibrate(trained(), cohort(70, 1)).model
    assert model.predictor.predict(cohort(50, 2).values).flagged("ambiguous").all()
    assert model.card.quality.overall.flag_rates["ambiguous"] == 1
    assert any("at least 49 with ill" in warning for warning in model.card.warnings)


def test_it_warns_when_recalibrating_is_not_enough():
    card = recalibrate(trained(), cohort(300, 1, effect=0.4)).model.card
    assert any("needs retraining" in warning for warning in card.warnings)


def test_the_cases_that_it_was_recalibrated_on_do_not_validate_it(adapted):
    assert validate(adapted, cohort(600, 1, **CLINIC)).own_training_data


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (training_cohort(), "own training data"),
        (cohort(200, 1, effect=0), "no better than chance"),
        (cohort(200, 1, mix=[1]), "has 0 with ill"),
    ],
)
def test_unfit_cases_are_refused(data, reason):
    with pytest.raises(TrainingError, match=reason):
        recalibrate(trained(), data)


def test_it_inherits_no_result_from_another_hospital():
    source = with_outside_results(trained(), [cohort(200, 7)])
    assert source.card.other_hospitals
    assert recalibrate(source, cohort(200, 1)).model.card.other_hospitals == []
