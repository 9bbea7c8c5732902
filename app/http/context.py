"""What a route can ask for as a parameter: the runtime, the call, and its adapter's objects."""

from typing import Annotated

from fastapi import FastAPI, Request
from fastapi.params import Depends

from app.audit.errors import AuditUnavailableError
from app.auth.principal import Right
from app.core.service import Call
from app.http.problems import AUDIT_OFF, Refusal
from app.runtime import Runtime


def provide(routes: FastAPI, *parts: object) -> None:
    routes.state.provided = {type(part): part for part in parts}


def provided(kind: type) -> Depends:
    """The application's one object of this class: `Annotated[CodeMap, provided(CodeMap)]`."""

    async def look_up(request: Request) -> object:  # Async, or FastAPI would use a thread.
        return request.app.state.provided[kind]

    return Depends(look_up)


async def _call(request: Request) -> Call:
    call: Call = request.scope["call"]
    return call


CurrentRuntime = Annotated[Runtime, provided(Runtime)]
CurrentCall = Annotated[Call, Depends(_call)]
"""The principal and the body, which the gateway has read. A public route has neither."""


def needs(right: Right) -> Depends:
    """A route's dependency that refuses a caller without this right. List it first."""

    async def check(call: CurrentCall) -> None:
        call.principal.require(right)

    return Depends(check)


def require_trail(runtime: Runtime) -> None:
    """For a route that has no answer without the audit trail."""
    if not runtime.trail.enabled:
        raise Refusal(409, [AUDIT_OFF])
    if not runtime.trail.healthy:
        raise AuditUnavailableError
