"""The ways in which held-out cases have their fields hidden, for a card's results with gaps."""

import numpy as np

from models.record import Floats, Mask
from training.data.dataset import Dataset
from training.fitting.imputation import fit_scaler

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
        scenarios[f"{share:.0%} hidden"] = _ranks(generator.random(values.shape)) < count
    scenarios[MOST_ABNORMAL_HIDDEN] = most_abnormal_third(seen, values)
    for group, names in task.groups.items():
        in_group = np.broadcast_to(np.isin(task.field_names, names), values.shape)
        scenarios[f"without {group}"] = in_group
        if len(task.groups) > 2:
            scenarios[f"only {group}"] = ~in_group
    return scenarios


def most_abnormal_third(seen: Dataset, values: Floats) -> Mask:
    """Of the fields that each row has. Real gaps are not random, and this is their worst case."""
    present = ~np.isnan(values)
    most_abnormal_first = np.where(present, -_abnormality(seen, values), np.inf)
    hidden: Mask = _ranks(most_abnormal_first) < np.rint(present.sum(axis=1, keepdims=True) / 3)
    return hidden


def _abnormality(seen: Dataset, values: Floats) -> Floats:
    """How far each value lies toward disease, in the healthy cases' standard deviations.

    With no healthy class, it is how far the value lies from the average, either way.
    """
    healthy, known = seen.task.healthy_index, seen.values.copy()
    values = values.copy()
    diseased = seen.labels != healthy
    for column, field in enumerate(seen.task.fields):
        if field.categories:  # Each counts as its share of disease, or else as its frequency.
            members = known[:, column] == np.arange(len(field.categories))[:, None]
            score = members.mean(axis=1)
            if healthy is not None:
                score = (members @ diseased.astype(float) + diseased.mean()) / (members.sum(1) + 1)
            for matrix in (known, values):
                matrix[:, column] = np.interp(matrix[:, column], np.arange(len(score)), score)
    if healthy is None:
        return np.abs(fit_scaler(known).standardise(values))
    normal = fit_scaler(known[~diseased])
    toward_disease = np.sign(fit_scaler(known[diseased]).mean - normal.mean)
    # Rounded, so that fields which tie are hidden in the same order on every processor.
    abnormality: Floats = (normal.standardise(values) * toward_disease).round(9)
    return abnormality


def _ranks(keys: Floats) -> Floats:
    return keys.argsort(kind="stable").argsort().astype(float)
