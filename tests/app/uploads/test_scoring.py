import asyncio

import numpy as np
import orjson
import pytest

from app.audit.store import open_store
from app.audit.trail import Trail
from app.auth.principal import Principal
from app.core.service import Call, Service
from app.telemetry.metrics import Metrics
from app.uploads import worker
from app.uploads.jobs import ParseJob
from app.uploads.scoring import as_sent, score_upload
from models.tables.options import ReadOptions
from models.tasks.field import as_features
from models.tasks.task import find_task
from tests.support.audit import exported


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


class FailsToWrite:
    async def parse(self, job, is_wanted):
        return worker.parse(job)

    async def write(self, job, is_wanted):
        raise RuntimeError


def test_whatever_stops_a_result_the_trail_says_that_nobody_was_sent_it(catalog, tmp_path):
    model = catalog.model("glaucoma")
    content = "\n".join(
        ",".join(map(str, row)) for row in zip(*model.task.example.items(), strict=True)
    )
    job = ParseJob(
        content.encode(), model.content, ReadOptions(absent=["all"]), False, "standard", 8
    )
    call = Call(Principal("pacs"), "/predict/file", job.content, 0)

    async def upload(trail):
        await trail.start()
        service = Service(catalog, trail, Metrics())
        with pytest.raises(RuntimeError):
            await score_upload(FailsToWrite(), service, model, call, job, lambda: True)
        await trail.close()

    with open_store(tmp_path, None) as store:
        asyncio.run(upload(Trail(store, enabled=True)))
        assert [record["kind"] for record in exported(store)] == ["prediction", "upload_abandoned"]
