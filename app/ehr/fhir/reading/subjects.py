"""Whose record it is. A request is about one patient, or it is refused."""

from collections.abc import Iterator
from typing import Any

from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.contents import Contents, Held, is_plain_url, split_reference
from app.ehr.fhir.terms import Json
from models.errors import InputError

_MIXED = (
    "Its patient is not the one that the rest of the request is about. Send one patient's "
    "resources, each with a subject that matches the Patient's id, fullUrl or identifier."
)
_MOST_NAMED = 20
UNIDENTIFIED = {"display": "A patient who is not identified"}

Key = str | tuple[str, str]
"""A literal reference, or an identifier's system and value."""


class Subject:
    def __init__(self, contents: Contents, expected: str | None = None) -> None:
        """`expected` is the reference of the patient whom the caller has on screen."""
        self.patient = contents.patients[0] if contents.patients else None
        self._key: Key | None = expected
        self._server = ""
        self._aliases: dict[Key, Key] = {}
        strangers = [held.source for held in contents.patients if not self._admit_patient(held)]
        strangers += [
            held.source for held, named in _subjects(contents) if not self._admit(named, held.url)
        ]
        if strangers:
            raise InputError(s.fault("mixed_patients", _MIXED) for s in strangers[:_MOST_NAMED])

    def _admit_patient(self, held: Held[shapes.Patient]) -> bool:
        patient, (server, in_url) = held.resource, split_reference(held.url)
        key = f"Patient/{patient['id']}" if patient.get("id") else in_url or held.source.path
        names = [in_url, *map(_identifier, patient.get("identifier", []))]
        self._aliases |= {name: key for name in names if name}
        born = (self.patient or held).resource.get("birthDate")
        return self._is_ours(key, server) and patient.get("birthDate") == born

    def _admit(self, reference: shapes.Reference, url: str) -> bool:
        server, key = _patient_named(reference)
        if not server and isinstance(key, str) and "/" in key:
            server = split_reference(url)[0]  # A relative reference stays on its own server.
        return key is None or self._is_ours(self._aliases.get(key, key), server)

    def _is_ours(self, key: Key, server: str) -> bool:
        self._key, self._server = self._key or key, self._server or server
        return key == self._key and server in ("", self._server)

    def as_reference(self) -> Json:
        key = self._key
        if self.patient:
            identifiers = (name for name in self._aliases if isinstance(name, tuple))
            key = self.patient.source.reference or next(identifiers, None)
        if isinstance(key, tuple):
            return {"identifier": {"system": key[0], "value": key[1]}}
        return {"reference": key} if key and is_plain_url(key) else UNIDENTIFIED


def names_a_patient(resource: shapes.Finished) -> bool:
    return _patient_named(resource.get("subject", {}))[1] is not None


def _patient_named(reference: shapes.Reference) -> tuple[str, Key | None]:
    literal = reference.get("reference", "")
    if not literal:
        return "", _identifier(reference.get("identifier", {}))
    server, key = split_reference(literal)
    return server, key if key.startswith(("Patient/", "urn:")) else None


def _identifier(identifier: shapes.Identifier) -> Key | None:
    system, value = identifier.get("system", ""), identifier.get("value", "")
    return (system, value) if value.strip() and is_plain_url(system) else None


def _subjects(contents: Contents) -> Iterator[tuple[Held[Any], shapes.Reference]]:
    for observation in contents.observations:
        yield observation, observation.resource.get("subject", {})
    for form in contents.forms:
        yield form, form.resource.get("subject", {})
    for structure in contents.structures:
        yield structure, structure.resource.get("patient", {})
    for other in contents.others:
        # In other kinds of resource, a subject need not be a patient, or even one reference.
        match other.resource.get("subject") or other.resource.get("patient"):
            case {"reference": str(literal)} if "Patient/" in literal:
                yield other, {"reference": literal}
