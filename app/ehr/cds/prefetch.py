"""What a CDS service asks the record system to fetch, and the reading of it.

Nothing is ever fetched from here: `fhirServer` and `fhirAuthorization` are not even read.
"""

from typing import Annotated, Any, Literal, NotRequired
from urllib.parse import quote

from pydantic import StringConstraints
from typing_extensions import TypedDict

from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.dates import Window
from app.ehr.fhir import terms
from app.ehr.fhir.reading.contents import Contents, IncompleteError
from app.ehr.fhir.reading.record import Record, read_record
from app.ehr.fhir.reading.shapes import checked, resource_type
from models.errors import Fault, InputError
from models.store.model import Model
from models.tasks.task import Task

_PATIENT = "{{context.patientId}}"
_PAGE_SIZE = 500
_STRUCTURES = "bodyStructures"
_KINDS = {"patient": "Patient", "observations": "Bundle", _STRUCTURES: "Bundle"}
_NOT_FETCHED = "This was not fetched. clinfer never calls the record system, so it must be sent."

Filled = Annotated[str, StringConstraints(min_length=1)]


class Context(TypedDict):
    patientId: Filled


class Hook(TypedDict):
    hook: Literal["patient-view"]
    hookInstance: Filled
    context: Context
    prefetch: NotRequired[dict[str, Any] | None]


def templates(task: Task, codes: CodeMap) -> dict[str, str]:
    names = codes.bearing_on(task)
    wanted = [
        (system, code)
        for system, meanings in codes.codes.items()
        for code, meaning in meanings.items()
        if meaning.use and meaning.field in names
    ]
    # A system with no code after it matches every code of that system.
    wanted.append((terms.code_system(task.name), ""))
    tokens = ",".join(f"{_searchable(system)}|{_searchable(code)}" for system, code in wanted)
    return {
        "patient": f"Patient/{_PATIENT}",
        # combo-code, since a search by `code` misses the components of a panel.
        "observations": (
            f"Observation?patient={_PATIENT}&combo-code={tokens}&_sort=-date&_count={_PAGE_SIZE}"
        ),
        _STRUCTURES: f"BodyStructure?patient={_PATIENT}&_count={_PAGE_SIZE}",
    }


def _searchable(text: str) -> str:
    return quote("".join(f"\\{c}" if c in "\\$,|" else c for c in text), safe=":/")


def read_hook(sent: object, model: Model, codes: CodeMap, window: Window) -> Record:
    hook = checked(Hook, sent, "")
    fetched = {
        key: value
        for key, value in (hook.get("prefetch") or {}).items()
        if key in _KINDS and resource_type(value) != "OperationOutcome"
    }
    # Many systems have no BodyStructures, so those are missed only when something points to one.
    if absent := [key for key in _KINDS if key not in fetched and key != _STRUCTURES]:
        raise IncompleteError(Fault(f"prefetch.{k}", "not_fetched", _NOT_FETCHED) for k in absent)
    contents = Contents(window)
    for key, value in fetched.items():
        if resource_type(value) == _KINDS[key]:
            contents.add(value, f"prefetch.{key}")
        elif value is not None:
            message = f"Send a {_KINDS[key]}, or null if there is none."
            raise InputError([Fault(f"prefetch.{key}", "wrong_shape", message)])
    patient = f"Patient/{hook['context']['patientId'].removeprefix('Patient/')}"
    record = read_record(contents, model, codes, patient)
    if record.lacks_a_structure and _STRUCTURES not in fetched:
        raise IncompleteError.at(f"prefetch.{_STRUCTURES}", _NOT_FETCHED)
    return record
