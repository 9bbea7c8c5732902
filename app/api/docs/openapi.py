"""Writes the OpenAPI document: FastAPI's routes, with request bodies from the task files."""

import re
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from app import limits
from app.api import schemas, shapes
from app.api.docs.refusals import add_refusal_examples
from app.api.docs.requests import Json, add_request_examples
from app.api.docs.responses import add_response_examples
from app.http.adapter import Adapters
from models.notice import NOTICE
from models.store.catalog import Catalog
from models.tasks.field import Field
from models.tasks.task import Task

_SECURITY = {
    "Bearer": {"type": "http", "scheme": "bearer", "description": "From `clinfer keys add`."},
    "ApiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}
_INTRODUCTION = (
    "To try a case, open `POST /predict` and choose an example. Every route has one that you can "
    "execute as it stands. Cases marked `example` are made up, and count in no report.\n\n"
    "Where keys are in use, give yours under Authorize. If you have signed in to the console, "
    "you need none."
)
_TAGS = {
    "Predictions": "One case, many, or a spreadsheet",
    "Records": "Stored predictions",
    "Outcomes and monitoring": "What turned out to be true, and how the models are doing",
    "Tasks": "Fields, classes, models and their cards",
    "FHIR R4": "Predictions from a record system's resources",
    "CDS Hooks": "Cards in a patient's chart",
    "Operations": "Health, metrics and your own access",
}


def openapi_document(
    api: FastAPI, adapters: Adapters, catalog: Catalog, public_url: str | None
) -> Json:
    document = get_openapi(
        title="clinfer",
        version=version("clinfer"),
        summary="Diagnostic inference for breast cancer and glaucoma.",
        description=f"**{NOTICE}**\n\n{_INTRODUCTION}",
        tags=[{"name": name, "description": text} for name, text in _TAGS.items()],
        routes=api.routes,
        # Client generators misread a relative address. Swagger UI fills in its own.
        servers=[{"url": public_url}] if public_url else None,
        separate_input_output_schemas=False,
    )
    components = document["components"]
    components["securitySchemes"] = _SECURITY
    problem = schemas.Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    components["schemas"] |= problem.pop("$defs") | {"Problem": problem}
    operations = {}
    for path, by_method in document["paths"].items():
        rules = adapters.for_path(path)
        for operation in by_method.values():
            operations[operation["operationId"]] = operation
            operation["security"] = [] if rules.is_public else [{name: []} for name in _SECURITY]
            add_refusal_examples(path, operation, rules.adapter, catalog)
    _add_request_bodies(document, catalog)
    add_request_examples(operations, catalog)
    add_response_examples(operations)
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
    paths["/predict"]["post"]["requestBody"] = _body(single)
    paths["/predict/batch"]["post"]["requestBody"] = _body(batch)


def _body(by_task: dict[str, str]) -> Json:
    schema = {
        "oneOf": [{"$ref": reference} for reference in by_task.values()],
        "discriminator": {"propertyName": "task", "mapping": by_task},
    }
    return {"required": True, "content": {"application/json": {"schema": schema}}}


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _features(task: Task) -> Json:
    needs = f", with one of: {', '.join(task.needs_one_of)}" if task.needs_one_of else ""
    return _object({field.name: _field(field) for field in task.inputs}) | {
        "description": f"{task.description} Send at least {task.min_fields} fields{needs}.",
        "minProperties": task.min_fields,
    }


def _field(field: Field) -> Json:
    words = [*field.categories, *field.qualified]
    meanings = "; ".join(
        f"`{word}`: {field.labels[word]}" for word in words if word in field.labels
    )
    sentences = [f"{field.label}.", field.help, field.unit and f"In {field.unit}."]
    description = " ".join(filter(None, [*sentences, meanings and f"{meanings}."]))
    schema: Json = {"title": field.label, "description": description}
    if field.categories:
        return schema | {"type": ["string", "null"], "enum": [*words, None]}
    kind = "integer" if field.whole else "number"
    number = {"type": [kind, "null"], "minimum": field.min, "maximum": field.max}
    return schema | ({"anyOf": [number, {"type": "string", "enum": words}]} if words else number)
