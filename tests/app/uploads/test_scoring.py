import numpy as np
import orjson
import pytest

from app.uploads.scoring import as_sent
from models.tasks.field import as_features
from models.tasks.task import find_task


def some_values(field, count, chance):
    low, high = field.limits
    values = (
        chance.uniform(low, high, count) if field.shown is float else range(int(low), int(high))
    )
    return chance.choice([*values, high, *field.qualified_by_code, np.nan, np.nan], count)


@pytest.mark.parametrize("count", [0, 1, 200])
@pytest.mark.parametrize("name", ["breast-nuclei", "glaucoma", "mammographic-mass"])
def test_an_uploaded_case_is_stored_as_a_caller_would_have_sent_it(name, count):
    task, chance = find_task(name), np.random.default_rng(0)
    given = np.array([some_values(field, count, chance) for field in task.inputs], float).T
    expected = [as_features(task.inputs, row) for row in given.tolist()]
    assert orjson.dumps(as_sent(task, given)) == orjson.dumps(expected)
