"""The clinicians' console: one page, whose scripts use only the public API."""

from functools import cache
from html import escape
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from app.api.schemas import Schema
from app.http.context import CurrentCall, CurrentRuntime
from app.http.problems import GUARDED
from models.notice import NOTICE

_FOLDER = Path(__file__).parent.parent / "console"
# Trusted Types, with no policy allowed, makes the browser refuse to read any string as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)

STATIC_FOLDERS = {"console": _FOLDER / "static"}

router = APIRouter()


class Session(Schema):
    name: str
    """The caller, as the audit trail names it."""
    user: str | None
    """The name to show for a person who has signed in. Null for a key."""
    rights: list[str]
    """What it may do besides predicting and reading its own records."""
    audit: bool
    """Whether answers are stored. Without that, an answer's id names no record."""
    idle_seconds: float | None
    """How long a person's session lasts with no request. Null for a key."""


@router.get("/session", tags=["Operations"], responses=GUARDED)
async def get_session(runtime: CurrentRuntime, call: CurrentCall) -> Session:
    """Who you are to this service, what you may do, and whether it keeps your answers."""
    principal, sessions = call.principal, runtime.sessions
    return Session(
        name=principal.name,
        user=principal.user,
        rights=sorted(principal.rights),
        audit=runtime.trail.enabled,
        idle_seconds=sessions.policy.idle_minutes * 60 if sessions and principal.user else None,
    )


@cache
def _page() -> str:
    """It names every module, which a browser would otherwise find one round trip after another."""
    modules = sorted(path.relative_to(_FOLDER / "static") for path in _FOLDER.rglob("*.js"))
    links = [f'<link rel="modulepreload" href="static/console/{m.as_posix()}" />' for m in modules]
    template = (_FOLDER / "index.html").read_text(encoding="utf-8")
    return template.format(notice=escape(NOTICE), modules="\n    ".join(links))


@router.get("/", include_in_schema=False)
async def console() -> HTMLResponse:
    return HTMLResponse(_page(), headers={"content-security-policy": _POLICY})
