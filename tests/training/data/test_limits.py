import numpy as np
import pytest

from models.errors import TrainingError
from models.tables.options import ReadOptions
from models.tasks.field import Field
from models.tasks.task import Task
from tests.support.data import generated
from training.data.limits import require_within_limits
from training.drafting.draft import Hints, draft_task
from training.train import train


def fields(count, categories=0):
    return {f"f{at}": categories for at in range(count)}


@pytest.mark.parametrize(
    ("largest", "past_it", "cause"),
    [
        ((fields(3), 50, 9), (fields(3), 51, 9), "51 classes, and the limit is 50. Join"),
        ((fields(1000), 2, 9), (fields(1001), 2, 9), "1,001 fields, and the limit is 1,000. Leave"),
        ((fields(1, 200), 2, 9), (fields(1, 201), 2, 9), "'f0' has 201 categories.* Group them"),
        ((fields(125, 20), 8, 9), (fields(126, 20), 8, 9), "2,520 columns, and the limit is 2,500"),
        ((fields(400), 50, 9), (fields(401), 50, 9), "the limit for 50 classes is 400"),
        ((fields(50), 2, 10**6), (fields(50), 2, 10**6 + 1), "for 50 columns is 1,000,000.*sample"),
    ],
    ids=["classes", "fields", "categories", "columns", "columns and classes", "rows"],
)
def test_each_limit_is_allowed_and_one_more_is_refused_with_advice(largest, past_it, cause):
    require_within_limits(*largest)
    with pytest.raises(TrainingError, match=cause):
        require_within_limits(*past_it)


def test_a_task_past_a_limit_opens_but_is_not_trained():
    wards = Field(name="ward", label="Ward", categories={f"w{n}": [] for n in range(201)})
    task = Task(name="made-up", title="", classes=["well", "ill"], fields=[wards])
    with pytest.raises(TrainingError, match="'ward' has 201 categories"):
        train(generated(Task.model_validate_json(task.model_dump_json())), "additive")


def test_a_table_past_a_limit_is_not_drafted(tmp_path):
    rows = [[f"finding_{at}" for at in range(130)]]
    rows += np.char.add(
        "kind", np.random.default_rng(0).integers(20, size=(200, 130)).astype(str)
    ).tolist()
    labels = ["diagnosis", *["benign", "malignant"] * 100]
    lines = [",".join([*row, label]) for row, label in zip(rows, labels, strict=True)]
    (table := tmp_path / "wide.csv").write_text("\n".join(lines))
    with pytest.raises(TrainingError, match=r"the limit is 2,500.*--ignore"):
        draft_task(table, Hints("diagnosis"), ReadOptions())
