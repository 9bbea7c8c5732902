"""Checks the parts of FHIR resources that are read, so that no other shape can turn up."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import FailFast, TypeAdapter, ValidationError
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from models.errors import Fault, InputError

T = TypeVar("T")
Many = Annotated[list[T], FailFast()]  # A long list of bad items is refused at its first.


class Coding(TypedDict, total=False):
    system: str
    code: str
    display: str


class Identifier(TypedDict, total=False):
    use: str
    system: str
    value: str


class ResourceReference(TypedDict, total=False):
    reference: str
    identifier: Identifier
    display: str


class PlainConcept(TypedDict, total=False):
    coding: Many[Coding]
    text: str


class Extension(TypedDict, total=False):
    url: str
    valueReference: ResourceReference
    valueCoding: Coding
    valueCodeableConcept: PlainConcept


class Concept(PlainConcept, total=False):
    extension: Many[Extension]


class Quantity(TypedDict, total=False):
    value: float
    comparator: str
    unit: str
    system: str
    code: str


class Period(TypedDict, total=False):
    start: str
    end: str


class Element(TypedDict, total=False):
    extension: Many[Extension]
    modifierExtension: Any


class Valued(Element, total=False):
    valueQuantity: Quantity
    valueCodeableConcept: Concept
    valueString: str
    valueInteger: float
    dataAbsentReason: Any


class Component(Valued, total=False):
    code: Concept


class FormAnswer(Valued, total=False):
    valueDecimal: float
    valueCoding: Coding
    valueBoolean: bool
    item: Many["FormItem"]


class FormItem(Element, total=False):
    linkId: str
    answer: Many[FormAnswer]
    item: Many["FormItem"]


class Meta(TypedDict, total=False):
    tag: Many[Coding]
    security: Many[Coding]


class Resource(Element, total=False):
    resourceType: str
    id: str
    implicitRules: Any


class Finished(Resource, total=False):
    status: str
    subject: ResourceReference
    contained: Many[dict[str, Any]]


class Observation(Finished, Component, total=False):
    focus: Any
    effectiveDateTime: str
    effectiveInstant: str
    effectivePeriod: Period
    bodySite: Concept
    method: PlainConcept
    component: Many[Component]
    hasMember: Many[ResourceReference]


class DiagnosticReport(Observation, total=False):
    """The keys that are read are an Observation's, but for the name of its list of members."""

    result: Many[ResourceReference]


class QuestionnaireResponse(Finished, total=False):
    meta: Meta
    questionnaire: str
    authored: str
    item: Many[FormItem]


class Patient(Resource, total=False):
    meta: Meta
    birthDate: str
    gender: str
    name: Any
    identifier: Many[Identifier]


class BodyStructure(Resource, total=False):
    identifier: Many[Identifier]
    active: bool
    description: str
    location: Concept
    locationQualifier: Many[Concept]
    patient: ResourceReference


class OtherResource(Resource, total=False):
    contained: Many[dict[str, Any]]
    subject: Any
    patient: Any


class Issue(TypedDict, total=False):
    severity: str
    code: str
    details: Concept


class OperationOutcome(Resource, total=False):
    issue: Many[Issue]


class BundleLink(TypedDict, total=False):
    relation: str
    url: str


class EntrySearch(TypedDict, total=False):
    mode: str


class BundleEntry(TypedDict, total=False):
    fullUrl: str
    resource: Any
    search: EntrySearch
    response: dict[str, Any]


class Bundle(Resource, total=False):
    meta: Meta
    type: str
    total: int
    link: Many[BundleLink]
    entry: Many[BundleEntry]


class Parameter(TypedDict, total=False):
    name: str
    resource: Any
    valueCode: str
    valueString: str
    valueDate: str


class Parameters(Resource, total=False):
    parameter: Many[Parameter]


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def checked(shape: type[T], sent: object, path: str) -> T:
    """`sent` with only the keys that `shape` has, or faults for those of the wrong type."""
    try:
        valid: T = _adapter(shape).validator.validate_python(sent, strict=True)
    except ValidationError as error:
        problems = error.errors(include_input=False, include_url=False)
        raise InputError(
            Fault(_place(path, problem["loc"]), "wrong_shape", f"{problem['msg']}.")
            for problem in problems
        ) from None
    return valid


def _place(path: str, steps: tuple[int | str, ...]) -> str | None:
    inside = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return (path + inside).removeprefix(".") or None


def resource_type(sent: object) -> str | None:
    kind = sent.get("resourceType") if isinstance(sent, dict) else None
    return kind if isinstance(kind, str) else None


def is_modified(element: Element) -> bool:
    """It carries something that we do not understand, and that may change what it means."""
    return "modifierExtension" in element or "implicitRules" in element
