"""Writes the OpenAPI document: FastAPI's routes, with request bodies from the task files."""

import re
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from app import limits
from app.api import schemas, shapes
from app.http.adapter import Adapters
from models.notice import NOTICE
from models.store.catalog import Catalog
from models.tasks.field import Field
from models.tasks.task import Task

Json = dict[str, Any]

_SECURITY = {
    "Bearer": {"type": "http", "scheme": "bearer", "description": "From `clinfer keys add`."},
    "ApiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}


def openapi_document(
    api: FastAPI, adapters: Adapters, catalog: Catalog, public_url: str | None
) -> Json:
    document = get_openapi(
        title="clinfer",
        version=version("clinfer"),
        summary="Diagnostic inference for breast cancer and glaucoma.",
        description=f"**{NOTICE}**\n\nTo try a case, open `POST /predict` and choose an example.",
        routes=api.routes,
        # Client generators misread a relative address. Swagger UI fills in its own.
        servers=[{"url": public_url}] if public_url else None,
        separate_input_output_schemas=False,
    )
    components = document["components"]
    components["securitySchemes"] = _SECURITY
    problem = schemas.Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    components["schemas"] |= problem.pop("$defs") | {"Problem": problem}
    for path, operations in document["paths"].items():
        is_public = adapters.for_path(path).is_public(path)
        for operation in operations.values():
            operation["security"] = [] if is_public else [{name: []} for name in _SECURITY]
    _add_request_bodies(document, catalog)
    _constants_to_enums(components["schemas"])
    return document


def _constants_to_enums(schemas_by_name: Json) -> None:
    """The two mean the same, but openapi-python-client writes bad code for a constant number."""
    for schema in schemas_by_name.values():
        for member in schema.get("properties", {}).values():
            if type(member.get("const")) is int:
                member["enum"] = [member.pop("const")]


def _add_request_bodies(document: Json, catalog: Catalog) -> None:
    known: Json = document["components"]["schemas"]

    def named(task: Task, suffix: str, schema: Json) -> str:
        name = re.sub("-(.)", lambda match: match[1].upper(), f"-{task.name}") + suffix
        while name in known:
            name += "_"
        known[name] = {"title": name, **schema}
        return f"#/components/schemas/{name}"

    single, batch = {}, {}
    served = [task for task in catalog.tasks.values() if catalog.models[task.name]]
    for task in served:
        features = {"$ref": named(task, "Features", _features(task))}
        task_and_model: Json = {
            "task": {"enum": [task.name]},
            "model": {"enum": [*catalog.models[task.name], None]},
        }
        request = shapes.PREDICTION.schema(features=features, **task_and_model)
        single[task.name] = named(task, "Request", request)
        case = {"$ref": named(task, "Case", shapes.CASE.schema(features=features))}
        cases = {"items": case, "maxItems": limits.MAX_BATCH_CASES}
        batch[task.name] = named(task, "Batch", shapes.BATCH.schema(cases=cases, **task_and_model))
    paths = document["paths"]
    paths["/predict"]["post"]["requestBody"] = _body(
        single, {t.name: (t.title, {"features": t.example}) for t in served}
    )
    paths["/predict/batch"]["post"]["requestBody"] = _body(
        batch, {t.name: (t.title, {"cases": [{"features": t.example}]}) for t in served}
    )


def _body(by_task: dict[str, str], examples: dict[str, tuple[str, Json]]) -> Json:
    content = {
        "schema": {
            "oneOf": [{"$ref": reference} for reference in by_task.values()],
            "discriminator": {"propertyName": "task", "mapping": by_task},
        },
        "examples": {
            task: {"summary": f"{title} (a made-up case)", "value": {"task": task, **rest}}
            for task, (title, rest) in examples.items()
        },
    }
    return {"required": True, "content": {"application/json": content}}


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _features(task: Task) -> Json:
    needs = f", with one of: {', '.join(task.needs_one_of)}" if task.needs_one_of else ""
    return _object({field.name: _field(field) for field in task.inputs}) | {
        "description": f"{task.description} Send at least {task.min_fields} fields{needs}.",
        "minProperties": task.min_fields,
    }


def _field(field: Field) -> Json:
    unit = f" In {field.unit}." if field.unit else ""
    description = f"{field.label}. {field.help}".strip() + unit
    schema: Json = {"title": field.label, "description": description}
    if field.categories:
        return schema | {"type": ["string", "null"], "enum": [*field.categories, None]}
    kind = "integer" if field.whole else "number"
    return schema | {"type": [kind, "null"], "minimum": field.min, "maximum": field.max}
