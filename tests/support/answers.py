"""Labelled answers made from plain arrays, with no model."""

import numpy as np

from models.measures.labelled import LabelledAnswers
from models.review.flags import KINDS


def labelled(truth, risk, warned=False, patient=None, examined=True):
    """`risk` is that of the second of two classes, or else a matrix of probabilities."""
    truth, risk, count = np.asarray(truth), np.asarray(risk, dtype=float), len(truth)
    probabilities = np.c_[1 - risk, risk] if risk.ndim == 1 else risk
    return LabelledAnswers(
        case=np.arange(count),
        patient=np.arange(count) if patient is None else patient,
        truth=truth,
        answer=(risk >= 0.5).astype(int) if risk.ndim == 1 else risk.argmax(axis=1),
        probabilities=probabilities,
        raised=np.zeros((count, len(KINDS)), dtype=bool),
        warned=np.broadcast_to(warned, count),
        examined=np.broadcast_to(examined, count),
    )
