"""Tells whether a search's results are all there. What was not seen must not be imputed."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import Literal, NamedTuple

from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.dates import Window
from app.ehr.chart.notes import ReadFrom
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.values import codes_of, effective
from models.errors import Fault, InputError
from models.tasks.task import Task

# The issue types that mean, even in a warning, that the server held something back.
_WITHHOLDING = frozenset(
    {"incomplete", "suppressed", "too-costly", "too-long", "timeout", "throttled", "transient"}
    | {"security", "forbidden", "login", "expired", "unknown"}
    | {"exception", "lock-error", "no-store"}
)
# Epic's "may not contain the entire record" has the type `processing`, as "no results" does.
_EPIC_OIDS, _EPIC_NOT_ENTIRE = "urn:oid:1.2.840.114350.", "4119"
_DAYS_PAST_CHANCE = 7  # So many fall in order by chance once in 5,040 pages.
_sorts_newest_first = re.compile(r"[?&]_sort=-date(?![\w-])").search
_ONE_PAGE = "This is one page of a longer search, so values may be missing. Send every page's."
_MESSAGES = {
    "failed": "The search for these resources failed.",
    "first_page": _ONE_PAGE,
    "later_page": _ONE_PAGE,
}

GapKind = Literal["failed", "withheld", "first_page", "later_page"]


class IncompleteError(InputError):
    """Part of the record was not fetched."""

    @classmethod
    def at(cls, path: str, message: str) -> "IncompleteError":
        return cls([Fault(path, "not_fetched", message)])


class Gap(NamedTuple):
    """A sign that a search has results which were not sent."""

    kind: GapKind
    origin: ReadFrom
    page: Sequence[shapes.Observation] = ()
    says_newest_first: bool = False


def gap_in_outcome(outcome: shapes.OperationOutcome) -> GapKind | None:
    issues = outcome.get("issue", [])
    if any(issue.get("severity") not in ("warning", "information") for issue in issues):
        return "failed"
    return "withheld" if any(map(_withholds, issues)) else None


def _withholds(issue: shapes.Issue) -> bool:
    return issue.get("code") in _WITHHOLDING or any(
        system.startswith(_EPIC_OIDS) and code == _EPIC_NOT_ENTIRE
        for system, code in codes_of(issue.get("details", {}))
    )


def is_redacted(bundle: shapes.Bundle) -> bool:
    """FHIR's security label for a Bundle from which the server took some results."""
    labels = bundle.get("meta", {}).get("security", [])
    return any(label.get("code") == "REDACTED" for label in labels)


def gap_in_bundle(bundle: shapes.Bundle) -> GapKind | None:
    relations = {link.get("relation", "").lower() for link in bundle.get("link", [])}
    if relations & {"previous", "prev"}:
        return "later_page"
    if "next" in relations or bundle.get("total", 0) > _count_matches(bundle):
        return "first_page"
    return None


def says_newest_first(bundle: shapes.Bundle) -> bool:
    """A search's `self` link has the parameters that the server really used."""
    own_links = [link for link in bundle.get("link", []) if link.get("relation") == "self"]
    return any(_sorts_newest_first(link.get("url", "")) for link in own_links)


def _count_matches(bundle: shapes.Bundle) -> int:
    """As `total` does: without included resources or an OperationOutcome.

    Where entries do not say which they are, a search with Observations is taken to be for those.
    """
    entries = [
        (entry.get("search", {}).get("mode"), shapes.resource_type(entry.get("resource")))
        for entry in bundle.get("entry", [])
    ]
    kinds = {kind for _, kind in entries} - {None, "OperationOutcome"}
    of_all_kinds = bundle.get("type") != "searchset" or any(
        "everything" in link.get("url", "") for link in bundle.get("link", [])
    )
    searched = {"Observation"} if "Observation" in kinds and not of_all_kinds else kinds
    return sum(
        kind in kinds if mode == "match" else mode is None and kind in searched
        for mode, kind in entries
    )


def refuse_gaps(gaps: list[Gap], task: Task, codes: CodeMap, window: Window) -> None:
    """But for results that were withheld: no request could bring those, so they flag the answer."""
    for gap in gaps:
        if gap.kind != "withheld" and not _covers_window(_examinations(gap, task, codes), window):
            raise IncompleteError.at(gap.origin.path, _MESSAGES[gap.kind])


def doubtful_gaps(gaps: list[Gap], task: Task, codes: CodeMap, window: Window) -> list[ReadFrom]:
    """Those that may hide a recent result: all but a first page that is surely newest first."""

    def hides_nothing(gap: Gap) -> bool:
        page = _examinations(gap, task, codes)
        return _covers_window(page, window) and (gap.says_newest_first or _is_past_chance(page))

    return [gap.origin for gap in gaps if not hides_nothing(gap)]


class _Examination(NamedTuple):
    day: date
    fields: frozenset[str]


def _examinations(gap: Gap, task: Task, codes: CodeMap) -> list[_Examination]:
    """Those of a first page. Only the task's own count, since a server may put others anywhere."""
    if gap.kind != "first_page":
        return []
    meanings, page = codes.asked_for(task), []
    for observation in gap.page:
        parts: list[shapes.Component] = [observation, *observation.get("component", [])]
        coded = (code for part in parts for code in codes_of(part.get("code", {})))
        examined = {meanings[code].field for code in coded if code in meanings} - {task.age_field}
        if examined and (when := effective(observation)):
            page.append(_Examination(when.last, frozenset(filter(None, examined))))
    return page


def _covers_window(page: list[_Examination], window: Window) -> bool:
    """Whether it runs newest first to past the age limit, so that the rest would be too old.

    It must have several fields, or the search could be in order of code.
    """
    days = [examination.day for examination in page]
    fields = {name for examination in page for name in examination.fields}
    newest_first = len(set(days)) > 1 and days == sorted(days, reverse=True)
    return newest_first and len(fields) > 1 and days[-1] < window.earliest


def _is_past_chance(page: list[_Examination]) -> bool:
    """Whether it has too many days to be in their order by luck, and is not in order of code."""
    runs = [fields for fields, _ in groupby(examination.fields for examination in page)]
    fields_take_turns = len(runs) > len(set(runs)) or len(runs) == 1  # One kind of panel.
    return fields_take_turns and len({examination.day for examination in page}) >= _DAYS_PAST_CHANCE
