"""The addresses that a browser passes through to sign in and out. They exist with `--sign-in`."""

from dataclasses import replace
from html import escape
from pathlib import Path
from secrets import compare_digest
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from app.audit.trail import AuditUnavailableError
from app.auth.sign_in.attempt import Attempt, Failure, SignInError
from app.auth.sign_in.provider import Provider
from app.auth.sign_in.sessions import Sessions
from app.auth.sign_in.site import ATTEMPT_COOKIE, SESSION_COOKIE, USED_COOKIE, Site
from app.http.adapter import Adapter
from app.http.context import provided
from app.telemetry.logs import logger

_CALLBACK_PATH = "/sign-in/callback"
_PUBLIC_PATHS = ("/sign-in", "/sign-in/start", _CALLBACK_PATH, "/sign-out")
_ATTEMPT_SECONDS = 1800
_LONGEST_DESTINATION = 500
_LONGEST_LOGGED = 1000
_FAILURE_PAGE = (Path(__file__).parents[1] / "console" / "sign-in-failed.html").read_text("utf-8")
_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_FAILURES = {
    Failure.PROVIDER_DOWN: (
        503,
        "Your hospital’s sign-in cannot be reached",
        "Try again in a moment. If it goes on, tell your administrator.",
    ),
    Failure.DECLINED: (
        403,
        "You were not signed in",
        "The sign-in was cancelled, or your hospital’s sign-in refused it.",
    ),
    Failure.UNKNOWN_ATTEMPT: (
        400,
        "This sign-in has run out",
        "It took too long, was used already, or was begun again in another tab. It also needs "
        "this browser to allow cookies.",
    ),
    Failure.NOT_ACCEPTED: (
        502,
        "The sign-in could not be confirmed",
        "If it happens again, tell your administrator. The service’s log has the cause.",
    ),
    Failure.NO_LISTED_GROUP: (
        403,
        "Your account has no access",
        "It is in none of the groups that may use this service. Ask your administrator to add you.",
    ),
    Failure.AUDIT_UNAVAILABLE: (
        503,
        "The service cannot sign anyone in now",
        "It cannot reach its audit trail. Try again in a moment.",
    ),
}

CurrentSessions = Annotated[Sessions, provided(Sessions)]
CurrentProvider = Annotated[Provider, provided(Provider)]
Destination = Annotated[str, Query(alias="next")]

router = APIRouter(include_in_schema=False)


def with_sign_in(adapter: Adapter, sessions: Sessions) -> Adapter:
    provider = Provider(sessions.policy, sessions.site.url + _CALLBACK_PATH)
    return replace(
        adapter,
        routers=[*adapter.routers, router],
        public_paths={*adapter.public_paths, *_PUBLIC_PATHS},
        provides=[*adapter.provides, sessions, provider],
    )


@router.get("/sign-in")
async def sign_in(sessions: CurrentSessions, destination: Destination = "") -> Response:
    """The console may be open under another name, and the cookies belong to the public one."""
    query = urlencode({"next": _fragment(destination)})
    return RedirectResponse(f"{sessions.site.url}/sign-in/start?{query}", 303)


@router.get("/sign-in/start")
async def start_sign_in(
    request: Request,
    sessions: CurrentSessions,
    provider: CurrentProvider,
    destination: Destination = "",
) -> Response:
    site, headers = sessions.site, dict(request.headers.raw)
    # Otherwise the provider would let whoever sits down next in as the person before.
    afresh = any(site.read_cookie(headers, cookie) for cookie in (USED_COOKIE, SESSION_COOKIE))
    try:
        url, attempt = await provider.begin(_fragment(destination), afresh=afresh)
    except SignInError as error:
        return _failure_page(site, error)
    remembered = attempt.model_dump_json().encode().hex()
    cookie = site.set_cookie(ATTEMPT_COOKIE, remembered, _ATTEMPT_SECONDS)
    return _with_cookies(RedirectResponse(url, 303), cookie)


@router.get(_CALLBACK_PATH)
async def finish_sign_in(
    request: Request, sessions: CurrentSessions, provider: CurrentProvider
) -> Response:
    site, answer = sessions.site, request.query_params
    try:
        attempt = _attempt_in_progress(site, request)
    except SignInError as error:
        return _failure_page(site, error)
    cookies = [site.set_cookie(ATTEMPT_COOKIE, "", 0), _mark_as_used(sessions)]
    try:
        if "code" not in answer:
            cause = f"The provider said {answer.get('error')}: {answer.get('error_description')}"
            raise SignInError(Failure.DECLINED, cause)
        secret = await sessions.begin(await provider.finish(attempt, answer["code"]))
    except AuditUnavailableError:
        outage = SignInError(Failure.AUDIT_UNAVAILABLE, "The session cannot be stored.")
        return _with_cookies(_failure_page(site, outage), *cookies)
    except SignInError as error:
        return _with_cookies(_failure_page(site, error), *cookies)
    console = RedirectResponse(f"{site.url}/{_fragment(attempt.destination)}", 303)
    return _with_cookies(console, *cookies, site.set_cookie(SESSION_COOKIE, secret))


@router.post("/sign-out")
async def sign_out(request: Request, sessions: CurrentSessions) -> Response:
    site, headers = sessions.site, dict(request.headers.raw)
    site.require_own_page(headers)
    if not (secret := site.read_cookie(headers, SESSION_COOKIE)):
        return JSONResponse({})
    await sessions.end(secret)
    forgotten = site.set_cookie(SESSION_COOKIE, "", 0)
    return _with_cookies(JSONResponse({}), forgotten, _mark_as_used(sessions))


def _attempt_in_progress(site: Site, request: Request) -> Attempt:
    """The one that this browser began, and that the provider is now answering."""
    remembered = site.read_cookie(dict(request.headers.raw), ATTEMPT_COOKIE) or ""
    try:
        attempt = Attempt.model_validate_json(bytes.fromhex(remembered))
    except ValueError:
        raise SignInError(Failure.UNKNOWN_ATTEMPT, "The browser had begun none.") from None
    if not compare_digest(attempt.state.encode(), request.query_params.get("state", "").encode()):
        raise SignInError(Failure.UNKNOWN_ATTEMPT, "The browser had begun another.")
    return attempt


def _fragment(destination: str) -> str:
    """Only a view of the console is a place to come back to."""
    view = quote(destination[1:], safe="/?&=%:,")
    return f"#{view}" if destination.startswith("#") and len(view) <= _LONGEST_DESTINATION else ""


def _mark_as_used(sessions: Sessions) -> str:
    return sessions.site.set_cookie(USED_COOKIE, "1", max(sessions.policy.max_hours, 12) * 3600)


def _with_cookies(response: Response, *cookies: str) -> Response:
    for cookie in cookies:
        response.headers.append("set-cookie", cookie)
    return response


def _failure_page(site: Site, error: SignInError) -> Response:
    logger.warning("A sign-in failed (%s). %s", error.failure, str(error)[:_LONGEST_LOGGED])
    status, title, advice = _FAILURES[error.failure]
    page = _FAILURE_PAGE.format(base=escape(site.url), title=title, advice=advice)
    return HTMLResponse(page, status, {"content-security-policy": _POLICY})
