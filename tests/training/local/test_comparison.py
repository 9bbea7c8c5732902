from dataclasses import replace

import numpy as np
import pytest

from models.tasks.task import Task
from tests.support.population import QUICK, TASK, cohort, trained, training_cohort
from training.local.comparison import compare
from training.train import train


def compared(data):
    held_out = train(data, "additive", protocol=QUICK, jobs=1).held_out.as_recorded
    return compare(trained(), data, held_out)


def changed_task(**changes):
    return Task.model_validate(TASK.model_dump() | changes)


def test_a_model_trained_on_a_shifted_clinic_beats_the_current_one():
    comparison = compared(cohort(300, 1, offset=-1))
    assert comparison.brier_change.high < 0
    difference = comparison.new.brier.value - comparison.current.brier.value
    assert comparison.brier_change.value == pytest.approx(difference, abs=1e-4)
    assert not comparison.overlap.is_recognised


def test_fields_are_matched_by_name_and_both_models_get_the_same_rows():
    local = cohort(200, 1)
    local.values[:20, 1:] = np.nan
    task = changed_task(fields=TASK.fields[::-1], min_fields=1)
    comparison = compared(replace(local, task=task, values=local.values[:, ::-1]))
    assert comparison.new.rows == comparison.current.rows == 180
    assert comparison.current == compared(local).current


def test_it_says_when_the_rows_are_not_held_out_from_the_current_model():
    assert compared(training_cohort()).overlap.is_recognised


def test_a_field_in_another_unit_is_not_compared():
    fields = [TASK.fields[0].model_copy(update={"unit": "mg"}), *TASK.fields[1:]]
    assert compared(cohort(100, 1, task=changed_task(fields=fields))) is None
