"""Answers a data set's rows as the server would, in the form that the measures take."""

import numpy as np

from models.answers.route import answer
from models.inference.predictor import Predictor
from models.measures.labelled import LabelledAnswers, fully_examined
from models.record import Mask
from models.review.flags import any_raised
from models.tasks.validation import Validator
from training.data.dataset import Dataset


def answer_rows(predictor: Predictor, data: Dataset, hidden: Mask | None = None) -> LabelledAnswers:
    """Each answer's case is its row. A row that the server would refuse has no answer.

    `hidden` is a (rows, fields) mask of what to leave out.
    """
    given = data.given if hidden is None else data.given_without(hidden)
    checked = Validator(predictor.task).check(given, {})
    answers, rows = answer(predictor, checked), np.flatnonzero(checked.valid)
    return LabelledAnswers(
        case=rows,
        patient=data.patients[rows],
        truth=data.labels[rows],
        answer=answers.answer,
        probabilities=answers.probabilities,
        raised=answers.raised,
        warned=any_raised(answers.raised, about="case"),
        examined=fully_examined(predictor.task, answers.missing),
        months=None if data.months is None else data.months[rows],
        horizon=predictor.task.horizon_months,
    )
