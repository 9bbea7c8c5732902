"""Chooses which fields of held-out cases to hide, for a card's results with gaps."""

import numpy as np

from models.record import Floats, Mask
from training.data.dataset import Dataset
from training.fitting.abnormal import most_abnormal_third

MOST_ABNORMAL_HIDDEN = "most abnormal third hidden"
_HIDDEN_SHARES = (0.3, 0.5)


def gap_scenarios(seen: Dataset, values: Floats, seed: int | list[int]) -> dict[str, Mask]:
    """By name, a mask of what to hide in (rows, fields) `values`. `seen` says what is abnormal."""
    task, (rows, fields) = seen.task, values.shape
    generator = np.random.default_rng(seed)
    scenarios = {}
    for share in _HIDDEN_SHARES:
        # Each row loses that share of its fields, rounded up or down at random.
        count = np.floor(share * fields + generator.random((rows, 1)))
        scenarios[f"{share:.0%} hidden"] = (
            generator.random(values.shape).argsort().argsort() < count
        )
    scenarios[MOST_ABNORMAL_HIDDEN] = most_abnormal_third(seen, values)
    for group, names in task.groups.items():
        in_group = np.broadcast_to(np.isin(task.field_names, names), values.shape)
        scenarios[f"without {group}"] = in_group
        if len(task.groups) > 2:
            scenarios[f"only {group}"] = ~in_group
    return scenarios
