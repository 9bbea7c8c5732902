"""The resources of a request, taken out of their Bundles and checked for shape."""

import re
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from app import limits
from app.ehr.chart.dates import When, Window, read_when
from app.ehr.chart.notes import Notes, Reason, Source
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.shapes import checked, resource_type
from models.errors import Fault, InputError, TooLargeError

T = TypeVar("T")

_READ = ("observation", "patient", "questionnaireresponse", "bodystructure", "bundle")
_is_type_name = re.compile(r"[A-Z][A-Za-z]+").fullmatch
_is_plain_name = re.compile(r"[A-Za-z]{1,64}/[A-Za-z0-9._-]{1,128}").fullmatch
is_plain_url = re.compile(r"[A-Za-z][!-~]{0,199}").fullmatch

_NOT_READ = Reason("not_read", "Skipped: this kind of resource holds no values to read.", True)
_SEARCH_WARNING = Reason("search_warning", "The record system warned of a problem in its search.")


class IncompleteError(InputError):
    """Part of the record was not fetched. What was not seen must not be imputed."""

    @classmethod
    def at(cls, path: str, message: str) -> "IncompleteError":
        return cls([Fault(path, "not_fetched", message)])


@dataclass(slots=True)
class Held(Generic[T]):
    resource: T
    source: Source
    url: str
    """Its `fullUrl`, if it has one."""


@dataclass
class Contents:
    window: Window
    notes: Notes = field(default_factory=Notes)
    patients: list[Held[shapes.Patient]] = field(default_factory=list)
    observations: list[Held[shapes.Observation]] = field(default_factory=list)
    forms: list[Held[shapes.QuestionnaireResponse]] = field(default_factory=list)
    structures: list[Held[shapes.BodyStructure]] = field(default_factory=list)
    others: list[Held[shapes.Other]] = field(default_factory=list)
    _entries: int = 0

    def add(self, sent: Any, path: str, url: str = "") -> None:
        match resource_type(sent):
            case "Observation":
                self.observations.append(_held(shapes.Observation, sent, path, url))
            case "Patient":
                self.patients.append(_held(shapes.Patient, sent, path, url))
            case "QuestionnaireResponse":
                self.forms.append(_held(shapes.QuestionnaireResponse, sent, path, url))
            case "BodyStructure":
                self.structures.append(_held(shapes.BodyStructure, sent, path, url))
            case "Bundle":
                self._add_bundle(checked(shapes.Bundle, sent, path), path)
            case "OperationOutcome":
                self._add_outcome(_held(shapes.OperationOutcome, sent, path, url))
            case str(kind) if _is_type_name(kind) and kind.lower() not in _READ:
                self.others.append(other := _held(shapes.Other, sent, path, url))
                self.notes.add(_NOT_READ, other.source)
            case _:  # A misspelt Observation must not pass for some other kind of resource.
                message = "Send a resource, with its resourceType spelt exactly as in FHIR."
                raise InputError([Fault(path, "wrong_shape", message)])

    def _add_bundle(self, bundle: shapes.Bundle, path: str) -> None:
        if bundle.get("type") == "history":
            message = "A history holds versions that were later replaced. Send the current ones."
            raise InputError([Fault(f"{path}.type", "history_bundle", message)])
        entries, before = bundle.get("entry", []), len(self.observations)
        limit_depth(path, ".entry[")
        self._entries += len(entries)
        if self._entries > limits.MAX_FHIR_RESOURCES:
            message = f"Send at most {limits.MAX_FHIR_RESOURCES:,} resources."
            raise TooLargeError([Fault(path, "too_many_resources", message)])
        for at, entry in enumerate(entries):
            if str(entry.get("response", {}).get("status")).startswith(("4", "5")):
                raise IncompleteError.at(f"{path}.entry[{at}]", "This request of the batch failed.")
            if "resource" in entry:
                place = f"{path}.entry[{at}].resource"
                self.add(entry["resource"], place, entry.get("fullUrl", ""))
        goes_on = any(link.get("relation") == "next" for link in bundle.get("link", []))
        if (goes_on or bundle.get("total", 0) > len(entries)) and not self._covers_window(before):
            message = "This is one page of a longer search, so values may be missing. Send all."
            raise IncompleteError.at(path, message)

    def _covers_window(self, start: int) -> bool:
        """Whether a page runs newest first to past the age limit, so that the rest is too old."""
        days = [when.last for o in self.observations[start:] if (when := effective(o.resource))]
        newest_first = len(set(days)) > 1 and days == sorted(days, reverse=True)
        return newest_first and days[-1] < self.window.earliest

    def _add_outcome(self, outcome: Held[shapes.OperationOutcome]) -> None:
        severities = {issue.get("severity") for issue in outcome.resource.get("issue", [])}
        if not severities <= {"warning", "information"}:
            raise IncompleteError.at(outcome.source.path, "The search for these resources failed.")
        self.notes.add(_SEARCH_WARNING if "warning" in severities else _NOT_READ, outcome.source)


def _held(shape: type[T], sent: dict[str, Any], path: str, url: str) -> Held[T]:
    resource = checked(shape, sent, path)
    name = f"{sent['resourceType']}/{sent.get('id', '')}"
    if _is_plain_name(name):
        return Held(resource, Source(path, name, name), url)
    return Held(resource, Source(path, path, url if is_plain_url(url) else None), url)


def limit_depth(path: str, step: str) -> None:
    if path.count(step) > limits.MAX_FHIR_DEPTH:
        message = f"Nest Bundles and items at most {limits.MAX_FHIR_DEPTH} deep."
        raise TooLargeError([Fault(path, "too_deep", message)])


def effective(observation: shapes.Observation) -> When | None:
    """When it was measured. `issued` will not do: an old value can be issued anew."""
    period = observation.get("effectivePeriod", {})
    return read_when(
        observation.get("effectiveDateTime")
        or observation.get("effectiveInstant")
        or period.get("start")
        or period.get("end")
    )


def split_reference(reference: str) -> tuple[str, str]:
    """The server, if one is named, and `Type/id` with no version. A URN is left whole."""
    *server, kind, id_ = ["", *reference.partition("/_history/")[0].rsplit("/", 2)]
    return "".join(server), f"{kind}/{id_}" if kind else id_
