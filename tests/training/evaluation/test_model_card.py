from tests.support.population import QUICK, cohort
from training.train import train


def card_of(data):
    return train(data, "additive", protocol=QUICK, jobs=1).model.card


def test_a_good_model_for_a_rare_disease_is_not_faulted_for_its_accuracy():
    card = card_of(cohort(1500, 1, mix=(0.93, 0.07), effect=0.9))
    assert card.quality.overall.auc.value > 0.9
    assert card.quality.overall.accuracy.value < card.quality.baseline.accuracy.value
    assert card.warnings == []


def test_a_model_of_noise_says_that_it_is_no_better_than_chance_or_the_average_risk():
    chance, brier = card_of(cohort(300, 1, effect=0)).warnings
    assert "no better than chance" in chance
    assert "By Brier score" in brier
