"""Says what a CDS service asks the record system to fetch, and reads what it was sent.

Nothing is ever fetched from here: `fhirServer` and `fhirAuthorization` are not even read.
"""

from typing import Annotated, Any, Literal, NamedTuple, NotRequired
from urllib.parse import quote

from pydantic import StringConstraints
from typing_extensions import TypedDict

from app import limits
from app.ehr.chart.chart import Chart
from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.dates import Window
from app.ehr.chart.notes import Reason
from app.ehr.fhir.reading.chart import SiteRules, read_chart
from app.ehr.fhir.reading.contents import Contents
from app.ehr.fhir.reading.searches import Gap, IncompleteError, doubtful_gaps
from app.ehr.fhir.reading.shapes import checked, resource_type
from models.errors import Fault, InputError
from models.store.model import Model
from models.tasks.task import Task

_PATIENT = "{{context.patientId}}"
_PAGE_SIZE = 200  # The most that Cerner allows.
_REQUIRED = {"patient": "Patient", "observations": "Bundle"}
_COMPONENTS, _EXAMINATIONS, _STRUCTURES = "components", "examinations", "bodyStructures"
_NOT_FETCHED = "This was not fetched. clinfer never calls the record system, so it must be sent."
_PANELS_UNSEARCHED = Reason(
    "panels_unsearched",
    "The search inside panels was not run, so a result that is only part of one may be missing.",
)

USAGE = (
    "This service never calls the FHIR server. Send patient and observations in full. Leave out "
    "components or examinations if the server cannot run them, and bodyStructures if no "
    "Observation points to one."
)

Filled = Annotated[str, StringConstraints(min_length=1)]


class HookContext(TypedDict):
    patientId: Filled
    userId: NotRequired[
        Annotated[str, StringConstraints(max_length=limits.MAX_REFERENCE_LENGTH)] | None
    ]


class Hook(TypedDict):
    hook: Literal["patient-view"]
    hookInstance: Filled
    context: HookContext
    prefetch: NotRequired[dict[str, Any] | None]


class PatientView(NamedTuple):
    chart: Chart
    user: str | None
    """The clinician who opened it."""


def templates(task: Task, codes: CodeMap) -> dict[str, str]:
    """The main search has only what Epic and Cerner both document: `patient`, `code`, `_count`."""
    tokens = ",".join(f"{_escaped(system)}|{_escaped(c)}" for system, c in codes.asked_for(task))

    def search(kind: str, criteria: str = "") -> str:
        return f"{kind}?patient={_PATIENT}{criteria}&_count={_PAGE_SIZE}"

    return {
        "patient": f"Patient/{_PATIENT}",
        "observations": search("Observation", f"&code={tokens}"),
        _COMPONENTS: search("Observation", f"&component-code={tokens}"),
        # A search by code cannot find the newer result whose code is missing from the map.
        _EXAMINATIONS: search("Observation", "&category=exam,imaging"),
        _STRUCTURES: search("BodyStructure"),
    }


def _escaped(text: str) -> str:
    return quote("".join(f"\\{c}" if c in "\\$,|" else c for c in text), safe=":/")


def read_hook(sent: object, model: Model, rules: SiteRules) -> PatientView:
    hook = checked(Hook, sent, "")
    fetched = {
        key: value
        for key, value in (hook.get("prefetch") or {}).items()
        if resource_type(value) != "OperationOutcome"
    }
    if absent := [key for key in _REQUIRED if key not in fetched]:
        raise IncompleteError(Fault(f"prefetch.{k}", "not_fetched", _NOT_FETCHED) for k in absent)
    contents = Contents(Window.ending(None, rules.max_age_months))
    gaps = [gap for key, kind in _REQUIRED.items() for gap in _add(contents, fetched, key, kind)]
    optional = {
        key: _add(contents, fetched, key, "Bundle")
        for key in (_COMPONENTS, _EXAMINATIONS, _STRUCTURES)
        if key in fetched
    }
    _weigh_components(optional.get(_COMPONENTS), contents, model.task, rules.codes)
    contents.gaps = gaps
    contents.drop_repeats()
    patient = f"Patient/{hook['context']['patientId'].removeprefix('Patient/')}"
    read = read_chart(contents, model, rules, patient)
    # Many systems have no BodyStructures, so those are missed only when something points to one.
    if read.lacks_a_structure and optional.get(_STRUCTURES) != []:
        raise IncompleteError.at(f"prefetch.{_STRUCTURES}", _NOT_FETCHED)
    return PatientView(read.chart, (hook["context"].get("userId") or "").strip() or None)


def _add(contents: Contents, fetched: dict[str, Any], key: str, kind: str) -> list[Gap]:
    """Adds one search's results, and gives the signs that they are not all there."""
    contents.gaps = []
    if resource_type(fetched[key]) == kind:
        contents.add(fetched[key], f"prefetch.{key}")
    elif fetched[key] is not None:
        message = f"Send a {kind}, or null if there is none."
        raise InputError([Fault(f"prefetch.{key}", "wrong_shape", message)])
    return contents.gaps


def _weigh_components(
    gaps: list[Gap] | None, contents: Contents, task: Task, codes: CodeMap
) -> None:
    """A search that was not run is worth a note. One that was cut short is worth a flag."""
    # A server that does not know a parameter may pass over it, and send pages of everything.
    if gaps is None or any(
        gap.kind == "failed" or any("component" not in observation for observation in gap.page)
        for gap in gaps
    ):
        contents.notes.add(_PANELS_UNSEARCHED)
    else:
        contents.notes.withheld += doubtful_gaps(gaps, task, codes, contents.window)
