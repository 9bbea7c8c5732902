"""A worse value never lowers the default model's risk, as a caller sees it."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.tasks.task import find_task
from training.methods import METHODS

TASKS = [find_task(name) for name in METHODS["additive"].shipped_for]


def values_of(field):
    if field.categories:
        return st.sampled_from(list(field.categories))
    return st.integers(*map(int, field.limits)) if field.whole else st.floats(*field.limits)


def better_and_worse(field, draw):
    """Pairs of values, each with the less risky first."""
    if field.categories:
        return [pair for levels in pairwise(field.risk_levels) for pair in product(*levels)]
    drawn = draw(st.lists(values_of(field), min_size=3, max_size=3))
    return list(pairwise(sorted(drawn, reverse=field.direction < 0))) if field.risk else []


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
@settings(max_examples=25)
@given(data=st.data())
def test_each_declared_direction_holds(server, task, data):
    case = {
        field.name: data.draw(st.just(task.example.get(field.name)) | values_of(field))
        for field in task.fields
    }
    case = {name: task.example[name] if value is None else value for name, value in case.items()}
    if all(field.direction for field in task.fields):  # Then it holds through filled gaps too.
        spare = [name for name in task.field_names if name not in task.needs_one_of[:1]]
        most = len(task.fields) - task.min_fields
        case |= dict.fromkeys(data.draw(st.lists(st.sampled_from(spare), max_size=most)))
    cases = [
        {"features": case | {field.name: value}}
        for field in task.fields
        for pair in better_and_worse(field, data.draw)
        for value in pair
    ]
    sent = {"task": task.name, "cases": cases}
    answers = server.client.post("/predict/batch", json=sent).json()["results"]
    risks = np.array([answer["probabilities"][task.classes[1]] for answer in answers])
    assert len(risks) >= 2
    assert (risks[1::2] >= risks[::2] - 1e-12).all()
