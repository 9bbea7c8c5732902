"""The clinicians' console: one page, whose scripts use only the public API."""

from html import escape
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from models.notice import NOTICE

_FOLDER = Path(__file__).parent.parent / "console"
_PAGE = (_FOLDER / "index.html").read_text(encoding="utf-8").format(notice=escape(NOTICE))
# Trusted Types, with no policy allowed, makes the browser refuse to read any string as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)

STATIC_FOLDERS = {"console": _FOLDER / "static"}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def console() -> HTMLResponse:
    return HTMLResponse(_PAGE, headers={"content-security-policy": _POLICY})
