"""Tells whether a search's results are all there. What was not seen must not be imputed."""

from collections.abc import Sequence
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
        if gap.kind != "withheld" and not covers_window(gap, task, codes, window):
            raise IncompleteError.at(gap.origin.path, _MESSAGES[gap.kind])


def covers_window(gap: Gap, task: Task, codes: CodeMap, window: Window) -> bool:
    """Whether a first page runs newest first to past the age limit, so that the rest is too old.

    Only the task's own examinations count, since a server may put others anywhere. They must be
    of several fields, or the page could be in order of code.
    """
    if gap.kind != "first_page":
        return False
    meanings = codes.asked_for(task)
    days, fields = [], set[str]()
    for observation in gap.page:
        parts: list[shapes.Component] = [observation, *observation.get("component", [])]
        coded = (code for part in parts for code in codes_of(part.get("code", {})))
        examined = {meanings[code].field for code in coded if code in meanings} - {task.age_field}
        if examined and (when := effective(observation)):
            days.append(when.last)
            fields.update(filter(None, examined))
    newest_first = len(set(days)) > 1 and days == sorted(days, reverse=True)
    return newest_first and len(fields) > 1 and days[-1] < window.earliest
