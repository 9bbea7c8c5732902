"""Deals rows into stratified folds that keep each patient's rows together."""

from collections.abc import Iterator

import numpy as np

from models.record import Ints


def grouped_folds(
    labels: Ints, patients: Ints, folds: int, seed: int
) -> Iterator[tuple[Ints, Ints]]:
    """(training rows, held-out rows) for each fold; there are fewer if the patients are fewer.

    Patients are shuffled, sorted by their rarest class and dealt out in turn. scikit-learn's
    StratifiedGroupKFold does the like in a Python loop over patients and folds, which takes
    longer than the fits that it feeds.
    """
    _, patient = np.unique(patients, return_inverse=True)
    count = patient.max() + 1
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))[labels]
    stratum = np.full(count, rarity.max())
    np.minimum.at(stratum, patient, rarity)
    order = np.lexsort((np.random.default_rng(seed).permutation(count), stratum))
    fold = (np.argsort(order) % folds)[patient]
    for held_out in range(min(folds, count)):
        yield np.flatnonzero(fold != held_out), np.flatnonzero(fold == held_out)
