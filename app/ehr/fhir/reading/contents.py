"""Takes a request's resources out of their Bundles, and checks their shape."""

import re
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from app import limits
from app.ehr.chart.dates import Window
from app.ehr.chart.notes import Notes, ReadFrom, Reason
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.searches import (
    Gap,
    gap_in_bundle,
    gap_in_outcome,
    is_redacted,
    says_newest_first,
)
from app.ehr.fhir.reading.shapes import checked, resource_type
from models.errors import Fault, InputError, TooLargeError

T = TypeVar("T")

_READ = ("observation", "patient", "questionnaireresponse", "bodystructure", "bundle")
_is_type_name = re.compile(r"[A-Z][A-Za-z]+").fullmatch
_is_plain_name = re.compile(r"[A-Za-z]{1,64}/[A-Za-z0-9._-]{1,128}").fullmatch
is_plain_url = re.compile(r"[A-Za-z][!-~]{0,199}").fullmatch

_NOT_READ = Reason("not_read", "Skipped: this kind of resource holds no values to read.", True)
_SEARCH_WARNING = Reason("search_warning", "The record system warned of a problem in its search.")


@dataclass(slots=True)
class Held(Generic[T]):
    resource: T
    origin: ReadFrom
    url: str
    """Its `fullUrl`, if it has one."""
    of_the_patient: bool = False
    """Its subject is certainly the patient whom the request is about."""


@dataclass
class Contents:
    window: Window
    notes: Notes = field(default_factory=Notes)
    patients: list[Held[shapes.Patient]] = field(default_factory=list)
    observations: list[Held[shapes.Observation]] = field(default_factory=list)
    forms: list[Held[shapes.QuestionnaireResponse]] = field(default_factory=list)
    structures: list[Held[shapes.BodyStructure]] = field(default_factory=list)
    others: list[Held[shapes.OtherResource]] = field(default_factory=list)
    reports: list[Held[shapes.Observation]] = field(default_factory=list)
    """Each DiagnosticReport that lists results, as the panel which it amounts to."""
    gaps: list[Gap] = field(default_factory=list)
    _entries: int = 0

    def add(self, sent: Any, path: str, url: str = "") -> None:
        match resource_type(sent):
            case "Observation":
                self.observations.append(observation := _held(shapes.Observation, sent, path, url))
                self._add_contained(observation.resource.get("contained", []), observation.origin)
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
                self.others.append(other := _held(shapes.OtherResource, sent, path, url))
                self.notes.add(_NOT_READ, other.origin)
                self._add_contained(other.resource.get("contained", []), other.origin)
                if kind == "DiagnosticReport" and "result" in sent:
                    report = checked(shapes.DiagnosticReport, sent, path)
                    report["hasMember"] = report["result"]
                    self.reports.append(Held(report, other.origin, url))
            case _:  # A misspelt Observation must not pass for some other kind of resource.
                message = "Send a resource, with its resourceType spelt exactly as in FHIR."
                raise InputError([Fault(path, "wrong_shape", message)])

    def _add_contained(self, contained: list[dict[str, Any]], container: ReadFrom) -> None:
        """A report or a panel may hold its results, which are known only by its name."""
        for at, sent in enumerate(contained):
            if resource_type(sent) == "Observation":
                self._count(1, container.path)
                origin = container.part(f"contained[{at}]")
                observation = checked(shapes.Observation, sent, origin.path)
                self.observations.append(Held(observation, origin, ""))

    def _count(self, resources: int, path: str) -> None:
        self._entries += resources
        if self._entries > limits.MAX_FHIR_RESOURCES:
            message = f"Send at most {limits.MAX_FHIR_RESOURCES:,} resources."
            raise TooLargeError([Fault(path, "too_many_resources", message)])

    def _add_bundle(self, bundle: shapes.Bundle, path: str) -> None:
        if bundle.get("type") == "history":
            message = "A history holds versions that were later replaced. Send the current ones."
            raise InputError([Fault(f"{path}.type", "history_bundle", message)])
        entries, before = bundle.get("entry", []), len(self.observations)
        limit_depth(path, ".entry[")
        self._count(len(entries), path)
        for at, entry in enumerate(entries):
            if str(entry.get("response", {}).get("status")).startswith(("4", "5")):
                self.gaps.append(Gap("failed", _unnamed(f"{path}.entry[{at}]")))
            if "resource" in entry:
                place = f"{path}.entry[{at}].resource"
                self.add(entry["resource"], place, entry.get("fullUrl", ""))
        if is_redacted(bundle):
            self.gaps.append(Gap("withheld", _unnamed(path)))
        if gap := gap_in_bundle(bundle):
            page = [held.resource for held in self.observations[before:]]
            self.gaps.append(Gap(gap, _unnamed(path), page, says_newest_first(bundle)))

    def _add_outcome(self, outcome: Held[shapes.OperationOutcome]) -> None:
        if gap := gap_in_outcome(outcome.resource):
            self.gaps.append(Gap(gap, outcome.origin))
        else:
            issues = outcome.resource.get("issue", [])
            warns = any(issue.get("severity") == "warning" for issue in issues)
            self.notes.add(_SEARCH_WARNING if warns else _NOT_READ, outcome.origin)

    def drop_repeats(self) -> None:
        """Searches overlap, and an Observation that two of them found is one Observation."""
        seen: dict[str, shapes.Observation] = {}
        kept = []
        for held in self.observations:
            first = seen.setdefault(held.origin.name, held.resource)
            if first is held.resource or first != held.resource:
                kept.append(held)
        self.observations = kept


def _unnamed(path: str) -> ReadFrom:
    return ReadFrom(path, path, None)


def _held(shape: type[T], sent: dict[str, Any], path: str, url: str) -> Held[T]:
    resource = checked(shape, sent, path)
    name = f"{sent['resourceType']}/{sent.get('id', '')}"
    if _is_plain_name(name):
        return Held(resource, ReadFrom(path, name, name), url)
    return Held(resource, ReadFrom(path, path, url if is_plain_url(url) else None), url)


def limit_depth(path: str, step: str) -> None:
    if path.count(step) > limits.MAX_FHIR_DEPTH:
        message = f"Nest Bundles and items at most {limits.MAX_FHIR_DEPTH} deep."
        raise TooLargeError([Fault(path, "too_deep", message)])


def split_reference(reference: str) -> tuple[str, str]:
    """The server, if one is named, and `Type/id` with no version. A URN is left whole."""
    *server, kind, id_ = ["", *reference.partition("/_history/")[0].rsplit("/", 2)]
    return "".join(server), f"{kind}/{id_}" if kind else id_
