"""Made-up patients whose true risk by a horizon is known, with follow-up that may stop short."""

import numpy as np

from models.tasks.task import Task
from training.data.dataset import Dataset, Origin

HORIZON = 60
RELAPSE = Task(
    name="relapse",
    title="Relapse",
    classes=["event_free", "event"],
    horizon_months=HORIZON,
    target_sensitivity=0.8,
    example={"marker": 1, "stage": 0, "noise": 0},
    fields=[
        {"name": name, "label": name.title(), "min": -10, "max": 10}
        for name in ("marker", "stage", "noise")
    ],
)


def _hazard_ratio(values):
    return np.exp(0.8 * values[:, 0] + 0.5 * values[:, 1])


def true_risk(values):
    return -np.expm1(-0.5 * _hazard_ratio(values))


def followed(rows, seed=0, last_visit=90.0, by_marker=0.0, every=None, early=0.0):
    """Follow-up ends evenly up to `last_visit`, and `by_marker` shortens it as the marker rises.

    With `every`, patients are seen only at visits so many months apart. With `early`, a high stage
    brings events forward and leaves the risk by the horizon alone, so hazards are not proportional.
    """
    generator = np.random.default_rng(seed)
    values = generator.normal(size=(rows, 3)).round(3)
    share = generator.exponential(size=rows) / 0.5 / _hazard_ratio(values)
    event_at = HORIZON * share ** (0.8 * np.exp(early * values[:, 1]))
    left_at = generator.uniform(0, last_visit, rows) * np.exp(-by_marker * values[:, 0])
    if every:
        event_at, left_at = np.ceil(event_at / every) * every, np.floor(left_at / every) * every
    months = np.minimum(event_at, left_at)
    labels = RELAPSE.by_horizon((event_at <= left_at).astype(np.intp), months)
    origin = Origin("Made up", "tests")
    return Dataset(RELAPSE, values, labels, np.arange(rows), origin, str(seed), months=months)
