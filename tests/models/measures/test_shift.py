import numpy as np
import pytest

from models.measures.shift import field_shifts
from tests.support.data import public
from tests.support.population import cohort, trained
from training.evaluation.answering import answer_rows


def shifts(model, data):
    answers = answer_rows(model.predictor, data)
    return field_shifts(model, data.values[answers.case], answers)


def shifted(model, data):
    return [shift.field for shift in shifts(model, data) if shift.shifted]


@pytest.mark.parametrize(
    "population",
    [{"rows": 20}, {"rows": 40, "visits": 6}, {"rows": 2000}, {"rows": 500, "mix": (0.95, 0.05)}],
)
def test_chance_and_prevalence_rarely_shift_a_field(population):
    cohorts = [cohort(seed=seed, **population) for seed in range(60)]
    assert np.mean([bool(shifted(trained(), own)) for own in cohorts]) <= 0.1


def test_an_instrument_that_reads_high_is_named_with_its_size():
    local = cohort(400, 1)
    local.values[:, 3] += 10
    first = shifts(trained(), local)[0]
    assert shifted(trained(), local) == ["delta"]
    assert first.local - first.expected == pytest.approx(10, abs=1.5)
    assert first.deviations == pytest.approx(1, abs=0.15)


def test_wild_values_shift_a_field_though_its_mean_is_unmoved():
    local = cohort(400, 1)
    local.values[:40, 1] += np.tile([150, -150], 20)
    assert shifted(trained(), local) == ["beta"]


def test_an_absent_field_is_not_assessed():
    local = cohort(100, 1)
    local.values[:, 0] = np.nan
    (alpha,) = (shift for shift in shifts(trained(), local) if shift.field == "alpha")
    assert (alpha.missing, alpha.local, alpha.shifted) == (1, None, False)


def test_a_category_is_named(catalog):
    local = public("mammographic-mass").rows(np.arange(300))
    local.values[:, 4] = 0
    first = shifts(catalog.model("mammographic-mass"), local)[0]
    assert (first.field, first.category, first.local) == ("density", "high", 1)
