"""Sends the requests that the OpenAPI document gives as examples."""

import json
from dataclasses import dataclass

from app.api.docs.requests import PLACEHOLDER_ID


def examples_in(described):
    if "example" in described:
        return [described["example"]]
    return [example["value"] for example in described.get("examples", {}).values()]


@dataclass
class Operation:
    method: str
    path: str
    described: dict

    @property
    def id(self):
        return self.described["operationId"]

    @property
    def bodies(self):
        """Each example as text, or only None if the route takes no body."""
        if "requestBody" not in self.described:
            return [None]
        [content] = self.described["requestBody"]["content"].values()
        return [it if isinstance(it, str) else json.dumps(it) for it in examples_in(content)]

    def response(self, status):
        [content] = self.described["responses"][str(status)]["content"].values()
        return content

    def send(self, client, body=None, headers=None, prediction=PLACEHOLDER_ID, **changed):
        """By default its first example. `prediction` is an id for the placeholder."""
        parameters = self.described.get("parameters", [])
        values = {it["name"]: examples[0] for it in parameters if (examples := examples_in(it))}
        values |= changed
        query = {name: value for name, value in values.items() if f"{{{name}}}" not in self.path}
        path = self.path.format(**values).replace(PLACEHOLDER_ID, prediction)
        body = body or self.bodies[0]
        content = body and body.replace(PLACEHOLDER_ID, prediction)
        return client.request(self.method, path, params=query, content=content, headers=headers)


def operations_of(document):
    listed = [
        Operation(method.upper(), path, described)
        for path, by_method in document["paths"].items()
        for method, described in by_method.items()
    ]
    return {operation.id: operation for operation in listed}
