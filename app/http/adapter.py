"""What a protocol declares in order to be served: its routes, and the gateway's rules for them."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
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


@dataclass(frozen=True, slots=True)
class PathRules:
    """What an adapter declares for one path."""

    adapter: Adapter
    route: str
    """For logs. A path can hold a caller's text, so it is named only if it was declared."""
    is_public: bool
    max_body_bytes: int
    shortcut: Shortcut | None


class Adapters:
    """Finds the adapter that a path belongs to, and its rules for that path."""

    def __init__(self, adapters: Sequence[Adapter]) -> None:
        self._by_segment = {adapter.prefix.lstrip("/"): adapter for adapter in adapters}
        self._busiest = {path: self._work_out(path) for it in adapters for path in it.shortcuts}

    def for_path(self, path: str) -> PathRules:
        return self._busiest.get(path) or self._work_out(path)

    def _work_out(self, path: str) -> PathRules:
        adapter = self._by_segment.get(path[1:].partition("/")[0]) or self._by_segment[""]
        return PathRules(
            adapter,
            route=path if path in adapter.max_body_bytes_by_path else "other",
            is_public=path in adapter.public_paths or path.startswith(STATIC_PREFIX),
            max_body_bytes=adapter.max_body_bytes_by_path.get(path, adapter.max_body_bytes),
            shortcut=adapter.shortcuts.get(path),
        )
