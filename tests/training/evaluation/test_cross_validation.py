from dataclasses import replace

import numpy as np
import pytest

from models.measures.rates import measure
from models.tasks.field import Field
from models.tasks.task import Task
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


@pytest.mark.parametrize(
    ("rows", "fields", "classes", "protocol"),
    [
        (600, 30, 2, Protocol(10, 3)),
        (600, 200, 2, Protocol(10, 1)),
        (600, 300, 2, Protocol(5, 1)),
        (600, 30, 20, Protocol(5, 1)),
        (2001, 3, 2, Protocol(5, 1)),
    ],
)
def test_a_larger_table_is_measured_on_fewer_folds(rows, fields, classes, protocol):
    numbers = [Field(name=f"f{at}", label="", min=0, max=1) for at in range(fields)]
    task = Task(name="t", title="", classes=[f"c{at}" for at in range(classes)], fields=numbers)
    assert Protocol.suited_to(generated(task, rows)) == protocol
