"""A clinic whose cases go through the real service into a trail, with no HTTP in between."""

import asyncio
import datetime
import json
import time
from functools import cache

import numpy as np

from app.audit.entry import event
from app.auth.principal import Principal
from app.core.service import Call, Case, Service
from app.outcomes.outcome import OutcomeParser
from app.outcomes.recording import Sender, record_outcomes
from app.telemetry.metrics import Metrics
from benchmarks.alarms import simulate
from models.identity import read_identity
from models.store.catalog import load_catalog
from models.tasks.field import as_features
from tests.support.audit import started

FIRST_DAY = datetime.date(2025, 1, 1)
catalog = cache(load_catalog)


def day(number):
    return (FIRST_DAY + datetime.timedelta(days=int(number))).isoformat()


def visits(count, seed=0, task="glaucoma", a_day=8, start=0):
    """Requests for made-up patients, one each, numbered and dated from case `start`."""
    values = simulate(task, "one case a patient", seed, count).values
    model = catalog().model(task)
    return [
        {
            "patient": f"MRN{number}",
            "side": "left",
            "date": day(number // a_day),
            "features": as_features(model.task.fields, row),
        }
        for number, row in enumerate(values.tolist(), start)
    ]


def drawn_outcomes(answers, odds=1, seed=0):
    """An outcome for each answer, whose true odds are `odds` times the answer's."""
    generator, outcomes = np.random.default_rng(seed), []
    for answer in answers:
        (healthy, _), (ill, risk) = answer["probabilities"].items()
        has = generator.random() < risk * odds / (1 + risk * (odds - 1))
        outcomes.append({"prediction": answer["id"], "label": ill if has else healthy})
    return outcomes


class Clinic:
    def __init__(self, place, store, task="glaucoma", models=None):
        self.catalog = models or catalog()
        self.place, self.store, self.task = place, store, self.catalog.task(task)
        self.serve("additive")

    def serve(self, model):
        """As a server records its default model."""
        self.default = model
        details = {"defaults": {self.task.name: model}}
        self.store.append([event("models_loaded", "server:", details)])

    def ask(self, *requests, model=None):
        """Each request is as in a batch. With no features, it has the task's example."""
        call = Call(Principal("pacs"), "/predict", b"", time.perf_counter())
        cases = [
            Case(
                call,
                sent.get("features", self.task.example),
                identity=read_identity(sent)[0],
                example=sent.get("example", False),
                flags=sent.get("flags", ()),
            )
            for sent in requests
        ]
        served = self.catalog.model(self.task.name, model or self.default)

        async def answered():
            async with started(self.store) as trail:
                return await Service(self.catalog, trail, Metrics()).predict(served, cases)

        return [result.answer for result in asyncio.run(answered())]

    def tell(self, *outcomes):
        parsed = list(map(OutcomeParser(self.task).parse, outcomes))
        return record_outcomes(self.store, self.task, parsed, Sender("lab", "/outcomes"))

    def monitor(self, *options):
        result = self.place.run("monitor", self.task.name, "--json", *options)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)
