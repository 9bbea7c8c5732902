from dataclasses import replace

import numpy as np

from models.measures.rates import measure
from tests.support.data import generated
from training.evaluation.cross_validation import Protocol, cross_validate, fit_by


def test_repeat_visits_do_not_leak(catalog):
    """The labels are noise, and each patient comes five times: only a leak can predict them."""
    once = generated(catalog.task("breast-nuclei"), 60)
    noise = replace(once, labels=np.random.default_rng(0).permutation(once.labels))
    grouped = noise.rows(np.repeat(np.arange(60), 5))
    ungrouped = replace(grouped, patients=np.arange(300))
    honest, leaky = (
        measure(
            data.task, cross_validate(data, fit_by("additive"), Protocol(4, 1), 0, 1).as_recorded
        )
        for data in (grouped, ungrouped)
    )
    assert honest.auc.low < 0.5
    assert leaky.auc.low > 0.9
