"""Brings a stored document up to today's format, one numbered step at a time."""

from collections.abc import Callable, Mapping
from typing import Any

Document = dict[str, Any]
Steps = Mapping[int, Callable[[Document], Document]]
"""By format: the step that takes a document from the format before to this one."""


def migrated(document: Document, stored_format: object, steps: Steps) -> Document:
    newest = max(steps)
    if not isinstance(stored_format, int) or not 1 <= stored_format <= newest:
        raise ValueError(
            f"it has format {stored_format}, and this release reads formats 1 to {newest}. "
            "Upgrade clinfer."
        )
    for number in range(stored_format + 1, newest + 1):
        document = steps[number](document)
    return document
