"""What a protocol declares in order to be served: its routes, and the gateway's rules for them."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import APIRouter, Response

from app import limits
from app.auth.principal import Authenticator
from app.core.service import Call
from app.http.problems import Refusal, problem_response

STATIC_PREFIX = "/static/"

Shortcut = Callable[[Call], Awaitable[bytes]]
"""Answers a call with JSON."""


@dataclass(frozen=True, kw_only=True)
class Adapter:
    routers: Sequence[APIRouter]
    prefix: str = ""
    """The first segment of its paths, as in "/fhir". The adapter with none has all other paths."""
    max_body_bytes: int = limits.MAX_OTHER_BODY_BYTES
    max_body_bytes_by_path: Mapping[str, int] = field(default_factory=dict)
    public_paths: Collection[str] = ()
    """Those that need no key. Their bodies are not read."""
    static_folders: Mapping[str, Path] = field(default_factory=dict)
    """Served to anyone, each under /static/NAME."""
    refusal_response: Callable[[Refusal], Response] = problem_response
    """Its error format."""
    authenticators: Sequence[Authenticator] = ()
    """Ways to be identified on its paths, besides an API key."""
    shortcuts: Mapping[str, Shortcut] = field(default_factory=dict)
    """By path: answers a POST with no query, for a route too busy to go through FastAPI."""
    provides: Sequence[object] = ()
    """Its own long-lived objects, which its routes ask for with `context.provided`."""

    def is_public(self, path: str) -> bool:
        return path in self.public_paths or path.startswith(STATIC_PREFIX)


class Adapters:
    """Finds the adapter that a path belongs to."""

    def __init__(self, adapters: Iterable[Adapter]) -> None:
        self._by_segment = {adapter.prefix.lstrip("/"): adapter for adapter in adapters}
        self._default = self._by_segment[""]

    def for_path(self, path: str) -> Adapter:
        return self._by_segment.get(path[1:].partition("/")[0], self._default)
