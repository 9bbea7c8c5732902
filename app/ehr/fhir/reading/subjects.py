"""Works out whose record a request is. It is about one patient, or it is refused."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from app.ehr.chart.notes import ReadFrom
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.contents import Contents, Held, is_plain_url, split_reference
from app.ehr.fhir.terms import Json
from models.errors import InputError

UNIDENTIFIED: Json = {"display": "A patient who is not identified"}
BY_RESOURCE_ID = "Patient.id"
"""In place of an identifier system, where a Patient's id is itself the record number."""

_MIXED = (
    "Its patient is not the one that the rest of the request is about. Send one patient's "
    "resources, each with a subject that matches the Patient's id, fullUrl or identifier."
)
_MOST_NAMED = 20

PatientKey = str | tuple[str, str]
"""A literal reference, or an identifier's system and value."""


class Subject:
    """Marks each resource that is certainly the patient's, and refuses any that is another's."""

    def __init__(self, contents: Contents, expected: str | None = None) -> None:
        """`expected` is the reference of the patient whom the caller has on screen."""
        self.patient = contents.patients[0] if contents.patients else None
        self._key: PatientKey | None = expected
        self._server = ""
        self._aliases: dict[PatientKey, PatientKey] = {}
        strangers = [held.origin for held in contents.patients if not self._admit_patient(held)]
        subjects = list(_subjects(contents))
        copies = [(held, _contained_patient(held, reference)) for held, reference in subjects]
        # Contained Patients first where there is no other, since references may name them.
        if self._key is None and not any(_is_literal(reference) for _, reference in subjects):
            self._adopt_fullest([copy for _, copy in copies if copy])
        verdicts = [(held, self._admit(reference, held.url)) for held, reference in subjects]
        verdicts += [(held, self._admit_contained(copy)) for held, copy in copies if copy]
        for held, is_ours in verdicts:
            held.of_the_patient = is_ours is True
        strangers += [held.origin for held, is_ours in verdicts if is_ours is False]
        if strangers:
            raise InputError(s.fault("mixed_patients", _MIXED) for s in strangers[:_MOST_NAMED])

    def _admit_patient(self, held: Held[shapes.Patient]) -> bool:
        patient, (server, in_url) = held.resource, split_reference(held.url)
        key = f"Patient/{patient['id']}" if patient.get("id") else in_url or held.origin.path
        names: list[PatientKey] = [in_url, *_identifiers(patient)]
        self._aliases |= {name: key for name in names if name}
        born = (self.patient or held).resource.get("birthDate")
        return self._is_ours(key, server) and patient.get("birthDate") == born

    def _adopt_fullest(self, copies: list[Held[shapes.Patient]]) -> None:
        if copies:
            self.patient = max(copies, key=lambda copy: len(_identifiers(copy.resource)))
            self._key = self.patient.origin.path
            self._aliases = dict.fromkeys(_identifiers(self.patient.resource), self._key)

    def _admit(self, reference: shapes.ResourceReference, url: str) -> bool | None:
        """None if the reference does not say whom it is to."""
        server, key = _patient_named(reference)
        if isinstance(key, tuple) and not key[0]:  # A search for a value in any system.
            return any(value == key[1] for _, value in self._known_identifiers()) or None
        if key is None:
            return None
        if not server and isinstance(key, str) and "/" in key:
            server = split_reference(url)[0]  # A relative reference stays on its own server.
        return self._is_ours(self._aliases.get(key, key), server)

    def _admit_contained(self, copy: Held[shapes.Patient]) -> bool | None:
        """A contained Patient's id means nothing outside its resource, so its content must tell.

        None if that is too little to tell by.
        """
        theirs, ours = copy.resource, self.patient.resource if self.patient else {}
        their_ids, our_ids = set(_identifiers(theirs)), set(self._known_identifiers())
        born, our_birth = theirs.get("birthDate", ""), ours.get("birthDate", "")
        if not (born.startswith(our_birth) or our_birth.startswith(born)):
            return False
        if their_ids & our_ids:
            self.patient = self.patient or copy
            return True
        if {system for system, _ in their_ids} & {system for system, _ in our_ids}:
            return False
        if not self.patient:
            return None
        if {**theirs, "id": "", "meta": {}} == {**ours, "id": "", "meta": {}}:
            return True
        traits = [(theirs.get(trait), ours.get(trait)) for trait in ("name", "gender")]
        differs = any(one and other and one != other for one, other in traits)
        if differs and not self.patient.origin.reference:
            return False  # Neither has a better claim to be the patient.
        return (not differs and born == our_birth and len(born) == len("YYYY-MM-DD")) or None

    def _is_ours(self, key: PatientKey, server: str) -> bool:
        self._key, self._server = self._key or key, self._server or server
        return key == self._key and server in ("", self._server)

    def _known_identifiers(self) -> list[tuple[str, str]]:
        return [key for key in [*self._aliases, self._key] if isinstance(key, tuple)]

    def as_reference(self) -> Json:
        key = self._key
        if self.patient:
            key = self.patient.origin.reference or next(iter(self._known_identifiers()), None)
        if isinstance(key, tuple):
            return {"identifier": {"system": key[0], "value": key[1]}}
        return {"reference": key} if key and is_plain_url(key) else UNIDENTIFIED

    def record_number(self, system: str) -> str | None:
        """The patient's one current identifier in the site's system."""
        if system == BY_RESOURCE_ID:
            return (self._literal() or "").removeprefix("Patient/") or None
        listed = self.patient.resource.get("identifier", []) if self.patient else []
        numbers = {
            identifier.get("value", "").strip()
            for identifier in listed
            if identifier.get("system") == system and identifier.get("use") != "old"
        }
        if isinstance(self._key, tuple) and self._key[0] == system:
            numbers.add(self._key[1].strip())
        return (numbers.pop() or None) if len(numbers) == 1 else None

    def qualified_id(self) -> str | None:
        """A name that lasts beyond this request, and cannot pass for anyone's record number."""
        identifiers = sorted(self._known_identifiers())
        return self._literal() or ("|".join(identifiers[0]) if identifiers else None)

    def _literal(self) -> str | None:
        key = self._key
        return key if isinstance(key, str) and key.startswith("Patient/") else None


def _is_literal(reference: shapes.ResourceReference) -> bool:
    return isinstance(_patient_named(reference)[1], str)


def _patient_named(reference: shapes.ResourceReference) -> tuple[str, PatientKey | None]:
    """The server, if one is named, and the patient."""
    literal = reference.get("reference", "")
    if not literal:
        return "", _identifier(reference.get("identifier", {}))
    address, is_conditional, query = literal.partition("?")
    if is_conditional:
        server, _, kind = address.rpartition("/")
        return server, _searched_for(query) if kind == "Patient" else None
    server, key = split_reference(literal)
    return server, key if key.startswith(("Patient/", "urn:")) else None


def _searched_for(query: str) -> PatientKey | None:
    """A search by anything but one id or identifier could find someone else."""
    match parse_qsl(query):
        case [("_id", id_)] if "," not in id_:
            return f"Patient/{id_}"
        case [("identifier", token)] if "," not in token:
            system, _, value = token.rpartition("|")
            return _identifier({"system": system, "value": value}) if system else ("", value)
    return None


def _identifier(identifier: shapes.Identifier) -> tuple[str, str] | None:
    system, value = identifier.get("system", ""), identifier.get("value", "")
    return (system, value) if value.strip() and is_plain_url(system) else None


def _identifiers(patient: shapes.Patient) -> list[tuple[str, str]]:
    return list(filter(None, map(_identifier, patient.get("identifier", []))))


def _contained_patient(
    held: Held[Any], reference: shapes.ResourceReference
) -> Held[shapes.Patient] | None:
    for at, sent in enumerate(held.resource.get("contained", [])):
        is_named = reference.get("reference") == f"#{sent.get('id')}"
        if is_named and sent.get("resourceType") == "Patient":
            path = f"{held.origin.path}.contained[{at}]"
            origin = ReadFrom(path, f"The Patient in {held.origin.name}", None)
            return Held(shapes.checked(shapes.Patient, sent, path), origin, "")
    return None


def _subjects(contents: Contents) -> Iterator[tuple[Held[Any], shapes.ResourceReference]]:
    for observation in contents.observations:
        yield observation, observation.resource.get("subject", {})
    for form in contents.forms:
        yield form, form.resource.get("subject", {})
    for structure in contents.structures:
        yield structure, structure.resource.get("patient", {})
    for other in contents.others:
        # In other kinds of resource, a subject need not be a patient, or even one reference.
        match other.resource.get("subject") or other.resource.get("patient"):
            case {"reference": str(literal)} if "Patient/" in literal or "Patient?" in literal:
                yield other, {"reference": literal}
