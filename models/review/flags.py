"""The kinds of review flag, and a flag as callers see it."""

from typing import Literal, NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.record import Mask

About = Literal["case", "model"]

AMBIGUOUS, ATYPICAL, NOT_RULED_OUT = CODES = ("ambiguous", "atypical", "not_ruled_out")
SKIPPED_RESULT = "skipped_result"
"""Raised by what reads a patient's record, since the model never sees what was skipped."""


class FlagKind(NamedTuple):
    code: str
    about: About


KINDS = (
    FlagKind(AMBIGUOUS, "case"),
    FlagKind(AMBIGUOUS, "model"),
    FlagKind(ATYPICAL, "case"),
    FlagKind(NOT_RULED_OUT, "case"),
    FlagKind(NOT_RULED_OUT, "model"),
)
"""All that a model raises, in the order of an answer's flags and of the columns of `raised`."""


class Flag(TypedDict):
    code: str
    about: About
    """`case` if the reason lies in this case, `model` if it holds for every such answer."""
    message: str
    """It names fields as the API does, and never gives a value."""
    fields: list[str]
    display: NotRequired[str]
    """Where `message` names fields: the same words with their labels, for a clinician."""


def any_raised(raised: Mask, code: str | None = None, about: About | None = None) -> Mask:
    """(cases, KINDS) to (cases,): whether a case has any flag with this code, or about this."""
    wanted = [code in (None, kind.code) and about in (None, kind.about) for kind in KINDS]
    flagged: Mask = raised @ np.array(wanted)
    return flagged
