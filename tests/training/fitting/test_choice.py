from dataclasses import replace

import numpy as np
import pytest

from tests.support.follow_up import followed
from tests.support.population import QUICK, cohort, together
from training.fitting import choice as choosing
from training.fitting.choice import choose
from training.train import train


def test_boosted_wins_where_fields_act_together():
    choice = choose(together(600, seed=0), seed=0)
    assert choice.chosen == "boosted"
    assert 0 < choice.gain.low < choice.gain.value
    assert choice.gain.value == pytest.approx(np.subtract(*choice.brier.values()), abs=1e-4)


@pytest.mark.parametrize("effect", [0, 1, 20], ids=["no signal", "a sum", "flawless"])
def test_additive_stays_where_boosted_has_nothing_to_add(effect):
    assert {choose(cohort(200, seed, effect=effect), 0).chosen for seed in range(4)} == {"additive"}


def test_knowing_a_patient_again_is_no_gain():
    """Trees can learn each patient's label by heart, which held-out rows would reward."""
    data = cohort(100, seed=0, effect=0, visits=6)
    assert choose(data, seed=0).chosen == "additive"
    assert choose(replace(data, patients=np.arange(600)), seed=0).chosen == "boosted"


def test_the_fewest_patients_allowed_keep_additive():
    data = cohort(40, seed=0)
    rows = [row for label in (0, 1) for row in np.flatnonzero(data.labels == label)[:5]]
    assert choose(data.rows(np.array(rows)), seed=0).chosen == "additive"


def test_the_errors_allow_for_short_follow_up():
    short, full = (choose(followed(2500, last_visit=months), 0) for months in (80, 1e6))
    assert short.chosen == full.chosen == "additive"
    assert short.brier["additive"] == pytest.approx(full.brier["additive"], abs=0.025)


def test_a_lucky_win_does_not_reach_the_card(monkeypatch):
    """Each fold chooses again without its held-out patients, and answers as it then chose."""
    data, seen = cohort(150, seed=0), []
    lucky = choose(data, seed=0).model_copy(update={"chosen": "boosted"})
    monkeypatch.setattr(choosing, "choose", lambda d, seed: seen.append(d) or choose(d, seed))
    boosted, additive = (
        train(data, name, protocol=QUICK, jobs=1, choice=lucky) for name in ("boosted", "additive")
    )
    held_out = [set(data.patients) - set(fold.patients) for fold in seen]
    assert sorted(patient for fold in held_out for patient in fold) == sorted(data.patients)
    np.testing.assert_array_equal(
        boosted.held_out.as_recorded.probabilities, additive.held_out.as_recorded.probabilities
    )
    assert boosted.model.predictor.pipeline.scorer.kind == "boosted"
    assert "the choice of method too" in boosted.model.card.quality.protocol
