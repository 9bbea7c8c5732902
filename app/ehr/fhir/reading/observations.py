"""Reads Observations and their components as coded results, each with its place on the body."""

from collections.abc import Iterator

from app.ehr.chart.codemap import CodeMap, look_up
from app.ehr.chart.notes import ReadFrom, Reason
from app.ehr.chart.places import NOWHERE, Lesion, Place, coded_place, worded_place
from app.ehr.chart.results import CodedResult
from app.ehr.fhir import terms
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.contents import Contents, Held, split_reference
from app.ehr.fhir.reading.values import (
    MODIFIED,
    NO_SUBJECT,
    WITHDRAWN,
    codes_of,
    concept_of,
    effective,
    reported_value,
    texts_of,
)

_BODY_SITE = f"{terms.HL7_EXTENSIONS}/bodySite"
_IDENTITY = ("id", "identifier", "description", "location", "locationQualifier")
_LATERALITY = {(terms.LOINC, "20228-3"), (terms.SNOMED, "272741003")}
_FINISHED = ("final", "amended", "corrected")
_UNFINISHED = Reason("status", "Skipped: its status is not final, amended or corrected.")
_FOCUS = Reason("focus", "Skipped: it has a focus, so it may not be about the patient.")


def read_observations(contents: Contents, codes: CodeMap) -> Iterator[CodedResult]:
    sites = _BodySites(contents, codes)
    for held in contents.observations:
        observation = held.resource
        when, unfit = effective(observation), _why_unfit(held)
        withdrawn = observation.get("status") in WITHDRAWN
        contained = sites.contained_in(held)
        shared = sites.of_observation(observation, contained).joined(sites.laterality(observation))
        shared = shared.joined(worded_place(*texts_of(observation.get("method", {}))))
        parts: list[tuple[shapes.Component, ReadFrom]] = [
            (component, held.origin.part(f"component[{at}]"))
            for at, component in enumerate(observation.get("component", []))
        ]
        has_value = not parts or any(key.startswith(("value", "data")) for key in observation)
        code = observation.get("code", {})
        if parts and not (has_value and look_up(codes.codes, codes_of(code))):
            # A panel's name speaks for all of its components.
            shared = shared.joined(worded_place(*texts_of(code)))
        for part, origin in [(observation, held.origin), *parts] if has_value else parts:
            code = part.get("code", {})
            place = shared.joined(sites.linked(part, contained))
            place = place.joined(worded_place(*texts_of(code)))
            value = reported_value(part, codes)
            yield CodedResult(origin, codes_of(code), place, when, value, unfit, withdrawn)


def _why_unfit(held: Held[shapes.Observation]) -> Reason | None:
    if held.resource.get("status") not in _FINISHED:
        return _UNFINISHED
    if shapes.is_modified(held.resource):
        return MODIFIED
    if "focus" in held.resource:
        return _FOCUS
    return None if held.of_the_patient else NO_SUBJECT


class _BodySites:
    """Follows `bodySite`, and the extension of that name to a BodyStructure."""

    def __init__(self, contents: Contents, codes: CodeMap) -> None:
        self._codes = codes
        self._structures: dict[str, Place] = {}
        for held in contents.structures:
            label = _label(held.resource) or _lasting(held.origin.name)
            place = self._of_structure(held.resource, Lesion(held.origin.name, label))
            for name in {f"BodyStructure/{held.resource.get('id')}", split_reference(held.url)[1]}:
                self._structures[name] = place.joined(self._structures.get(name, NOWHERE))

    def contained_in(self, held: Held[shapes.Observation]) -> dict[str, Place]:
        places = {}
        for at, sent in enumerate(held.resource.get("contained", [])):
            if sent.get("resourceType") == "BodyStructure":
                path = f"{held.origin.path}.contained[{at}]"
                structure = shapes.checked(shapes.BodyStructure, sent, path)
                # Each Observation has its own copy, so only the content says whether two are one.
                lesion = Lesion(repr([structure.get(key) for key in _IDENTITY]), _label(structure))
                places[f"#{structure.get('id')}"] = self._of_structure(structure, lesion)
        return places

    def of_observation(self, observation: shapes.Observation, contained: dict[str, Place]) -> Place:
        """An extension of `bodySite` may add a side, as mCODE's laterality qualifier does."""
        if not (body_site := observation.get("bodySite")):
            return self.linked(observation, contained)
        place = self._named(body_site).joined(self.linked(body_site, contained))
        for extension in body_site.get("extension", []):
            qualifier: shapes.PlainConcept = extension.get("valueCodeableConcept") or {
                "coding": [extension.get("valueCoding", {})]
            }
            place = place.joined(self._qualified(qualifier))
        return place.joined(self.linked(observation, contained))

    def laterality(self, observation: shapes.Observation) -> Place:
        """The side, where a component of its own gives it."""
        place = NOWHERE
        for component in observation.get("component", []):
            if _LATERALITY.intersection(codes_of(component.get("code", {}))):
                place = place.joined(self._named(concept_of(component)))
        return place

    def linked(
        self, element: shapes.Element | shapes.Concept, contained: dict[str, Place]
    ) -> Place:
        """Where the BodyStructures that its extensions point to are."""
        place = NOWHERE
        for extension in element.get("extension", []):
            if extension.get("url") == _BODY_SITE:
                reference = extension.get("valueReference", {})
                name = split_reference(reference.get("reference", ""))[1]
                structure = contained.get(name, self._structures.get(name)) if name else None
                if structure is None:
                    lesion = Lesion(name or repr(reference), _lasting(name))
                    structure = Place(lesions=frozenset([lesion]), unseen_site=bool(name))
                place = place.joined(structure).joined(worded_place(reference.get("display", "")))
        return place

    def _named(self, site: shapes.PlainConcept) -> Place:
        return coded_place(codes_of(site), self._codes).joined(worded_place(*texts_of(site)))

    def _qualified(self, qualifier: shapes.PlainConcept) -> Place:
        """A qualifier that is not known, such as "upper", is no site of its own."""
        return self._named(qualifier)._replace(unknown_site=False)

    def _of_structure(self, structure: shapes.BodyStructure, lesion: Lesion) -> Place:
        place = Place(lesions=frozenset([lesion]))
        if shapes.is_modified(structure) or structure.get("active") is False:
            return place
        place = place.joined(self._named(structure.get("location", {})))
        qualifiers = [self._named(concept) for concept in structure.get("locationQualifier", [])]
        has_side = any(part.coded_sides for part in [place, *qualifiers])
        for qualifier in qualifiers:  # With no side beside it, an unknown one may be the side.
            place = place.joined(qualifier._replace(unknown_site=False) if has_side else qualifier)
        return place.joined(worded_place(structure.get("description", "")))


def _label(structure: shapes.BodyStructure) -> str | None:
    """The site's own name for a lesion, which a caller of /predict would send too."""
    values = {identifier.get("value", "").strip() for identifier in structure.get("identifier", [])}
    return (values.pop() or None) if len(values) == 1 else None


def _lasting(name: str) -> str | None:
    """A URN or a path names a structure within one request only."""
    return name if name.startswith("BodyStructure/") else None
