"""Finds the follow-up time of a table that a task is drafted from, and whatever would leak it."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from models.record import Floats
from models.tables.columns.naming import ColumnNames
from models.tables.columns.roles import MONTHS, may_be_follow_up, time_units_in, usual_role
from models.tables.options import as_typed, refusal
from models.tasks.spelling import words_in_order

NAMED_AS_FOLLOW_UP = "is named like a follow-up time, which is not known when a case is scored"
NAMED_AS_OUTCOME = "is named like an outcome, which is not known when a case is scored"
_ENOUGH_ROWS = 20
_GOES_WITH = 0.7
_is_end_point = re.compile(
    r"(?:follow(?:up)?|fu|surv|[rdpe]fs|dss|tte)(?:time|days|months|years)?"
).fullmatch
_is_time_to_one = re.compile(r"(?:os|r|d|event|obs)(?:time|days|months|years)").fullmatch
_is_an_event = re.compile(
    r"events?|censor(?:ed|ing)?|dead|recur(?:red|rence)?|relapsed?|progress(?:ed|ion)"
).fullmatch


@dataclass(frozen=True)
class Horizon:
    months: float
    column: str | None
    """The heading of the follow-up, or None if everyone was followed that long."""
    units: dict[str, str]


def is_named_as_follow_up(heading: str) -> bool:
    """As "RFS (days)" and "Time to relapse" are, and "Clotting time" and "Pack years" are not."""
    parts = words_in_order(heading)
    is_a_time = bool(time_units_in(heading)) or "time" in parts
    is_joined = any(
        _is_time_to_one(word) or (_is_end_point(word) and word.endswith("time")) for word in parts
    )
    has_end_point = "os" in parts or any(_is_end_point(w) or _is_an_event(w) for w in parts)
    return _has_usual_heading(heading) or is_joined or (is_a_time and has_end_point)


def _has_usual_heading(heading: str) -> bool:
    role = usual_role(heading)
    return role is not None and role[0] == MONTHS


def find_follow_up(names: ColumnNames, columns: list[int], followed_up: bool) -> int | None:
    usual = [at for at in columns if _has_usual_heading(names.headings[at])]
    if len(usual) == 1:
        return usual[0]
    if followed_up:
        return None
    likely = [at for at in columns if may_be_follow_up(names.headings[at])][:4]
    naming = " or ".join(as_typed("months", names.name(at)) for at in likely) or "--months COLUMN"
    message = (
        "A horizon needs the time to each event, or to the last follow-up without one. Name its "
        f"column, as with {naming}. Or, if everyone with no event was followed to the horizon, "
        "use --followed-up."
    )
    raise refusal("no_months", message, "months")


def why_it_leaks(heading: str, values: Floats | None, times: Floats | None) -> str:
    """For a task with a horizon. A file often has a second event, with a time of its own."""
    parts = words_in_order(heading)
    if parts == ["status"] or any(_is_an_event(word) or _is_end_point(word) for word in parts):
        return NAMED_AS_OUTCOME
    if values is None or times is None:
        return ""
    both = np.isfinite(values) & np.isfinite(times)
    if both.sum() < _ENOUGH_ROWS or not (np.ptp(values[both]) and np.ptp(times[both])):
        return ""
    if spearmanr(values[both], times[both]).statistic >= _GOES_WITH:
        return "rises with the follow-up time, so it may be another such time"
    return ""
