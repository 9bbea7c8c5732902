"""Gives each route an example of its response. Tests compare them with a running server's.

They come from a shipped model, never a site's: the document needs no key, and a card does.
"""

from datetime import UTC, date, datetime
from functools import cache
from typing import Any

import orjson
from pydantic import BaseModel

from app.api import tasks
from app.api.docs import requests
from app.api.docs.requests import Json
from models.answers.documents import answer_cases
from models.monitoring.document import BaselineInUse, ClassFollowUp, FollowUp, Monitoring
from models.reports.card import card_report
from models.reports.monitoring.report import monitoring_report
from models.store.catalog import load_catalog
from models.store.model import Model
from models.tables.options import ReadOptions
from models.tables.template import template

_ID = "0194f3c2-6b1e-7c55-9d0a-3e1f5b7a8c42"
_TIME = datetime(2026, 3, 31, 9, 30, tzinfo=UTC)
_LONGEST_LIST = 3
_METRICS = """\
# TYPE clinfer_requests_total counter
clinfer_requests_total{route="/predict",status="200"} 1.0
"""


def add_response_examples(operations: dict[str, Json]) -> None:
    """`operations` are by their ids."""
    for operation_id, example in _examples().items():
        response = operations[operation_id]["responses"]["200"]
        [content] = response["content"].values()
        content["example"] = shown = _abridged(example)
        if shown != example:
            response["description"] += ". The example's long lists are cut short."


@cache
def _examples() -> Json:
    catalog = load_catalog()
    model = catalog.model("glaucoma")
    task, description = model.task, tasks.describe_task(catalog, model.task)
    [document] = answer_cases(model, [task.example])
    answer = _as_json(document) | {"id": _ID, "reference": None, "latency_ms": 0.4}
    record = _record(model, answer)
    monitoring = _monitoring_before_any_case(model)
    report = monitoring_report(task, monitoring)
    options = ReadOptions.from_profile(requests.PROFILE.encode())
    examples = {
        "predict": answer,
        "predict_batch": {"results": [answer]},
        "predict_file": _scored_table(model, answer),
        "preview_file": _preview(model),
        "write_profile": options.as_profile(),
        "read_profile": options.model_dump(exclude_defaults=True),
        "get_prediction": record | {"outcome": None},
        "search_predictions": {"results": [record], "next": None},
        "post_outcomes": {"results": [{"status": "example", "id": None, "prediction": _ID}]},
        "get_monitoring": monitoring,
        "get_monitoring_report": {"report": report, "alarms": [], "group_names": []},
        "acknowledge_alarm": {"by": "safety-office", "time": _TIME},
        "list_tasks": {"tasks": [description]},
        "get_task": description,
        "get_template": template(task).decode(),
        "get_model_card": tasks.model_card(model),
        "get_model_card_report": card_report(model),
        "get_session": {
            "name": "pacs",
            "user": None,
            "rights": ["outcomes"],
            "audit": True,
            "idle_seconds": None,
        },
        "live": {"status": "ok"},
        "ready": {"status": "ok", "models": "current"},
        "metrics": _METRICS,
    }
    return {operation_id: _as_json(example) for operation_id, example in examples.items()}


def _record(model: Model, answer: Json) -> Json:
    unset = dict.fromkeys(
        ("reference", "patient", "side", "lesion", "groups", "user", "prediction")
    )
    return unset | {
        "id": _ID,
        "time": _TIME,
        "kind": "prediction",
        "caller": "pacs",
        "route": "/predict",
        "task": model.task.name,
        "model": model.name,
        "model_version": model.version,
        "date": date(2026, 3, 31),
        "example": True,
        "input": model.task.example,
        "result": answer,
        "hash": "5c0e41d7a9b3f628" * 4,
    }


def _scored_table(model: Model, answer: Json) -> str:
    """Like the preview, it is written out, since tables are read only in a child process."""
    added = {
        "class": answer["class"],
        **{f"probability_{name}": value for name, value in answer["probabilities"].items()},
        "review": "",
        "imputed": "",
        "model_version": model.version,
        "error": "",
        "threshold": answer["threshold"],
        "review_case": "",
    }
    headings, cells = requests.table(model.task).splitlines()
    return f"{headings},{','.join(added)}\n{cells},{','.join(map(str, added.values()))}\n"


def _preview(model: Model) -> Json:
    headings, cells = (line.split(",") for line in requests.table(model.task).splitlines())
    read = [
        {"read_as": heading, "side": None, "number": number, "heading": heading}
        for number, heading in enumerate(headings, 1)
    ]
    columns = [
        column | {"name": column["heading"], "values": [cell], "could_be": [], "ignored": False}
        for column, cell in zip(read, cells, strict=True)
    ]
    reading: Json = {name: [] for name in ("unread", "absent", "notes", "notes_display")}
    return {
        "columns": columns,
        "questions": [],
        "unknown_words": [],
        "sheets": [],
        "reading": {"columns": read, "hidden_rows": 0, "skipped_rows": 0, **reading},
    }


def _monitoring_before_any_case(model: Model) -> Monitoring:
    counts = ("predictions", "second_opinions", "cases", "patients", "cases_with_outcome")
    lists = ("models", "warnings", "alarms", "months", "checks", "group_names", "groups")
    unknown = ("model", "model_version", "since", "until", "verdict", "reason", "local", "card")
    by_answer = [
        ClassFollowUp(answered=name, cases=0, cases_with_outcome=0, share=None)
        for name in model.task.classes
    ]
    baseline = BaselineInUse(ready=False, cases=0, first=None, last=None, chosen=None, unwatched=[])
    return Monitoring.model_validate(
        {"task": model.task.name, "made": _TIME, "baseline": baseline, "by": None}
        | {"follow_up": FollowUp(state="none", by_answer=by_answer)}
        | dict.fromkeys(counts, 0)
        | dict.fromkeys(lists, ())
        | dict.fromkeys(unknown)
    )


def _as_json(example: object) -> Any:
    def dump(part: BaseModel) -> Json:
        return part.model_dump(mode="json", by_alias=True)

    return orjson.loads(orjson.dumps(example, default=dump, option=orjson.OPT_UTC_Z))


def _abridged(example: Any) -> Any:
    """A card has hundreds of points and rows. Lists of plain values are left whole."""
    if isinstance(example, dict):
        return {key: _abridged(value) for key, value in example.items()}
    if isinstance(example, list) and any(isinstance(item, dict | list) for item in example):
        return [_abridged(item) for item in example[:_LONGEST_LIST]]
    return example
