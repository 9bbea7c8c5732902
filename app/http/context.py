"""What a route can ask for."""

from typing import Annotated

from fastapi import Depends, Request

from app.core.service import Call
from app.runtime import Runtime


# Both are async so that FastAPI does not send them to a thread.
async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _call(request: Request) -> Call:
    call: Call = request.scope["call"]
    return call


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
CurrentCall = Annotated[Call, Depends(_call)]
"""The caller and the body, which the gateway has read. A public route has neither."""
