"""Refuses query parameters that a route does not take.

One that was passed over could give the answer of another model, or of another day.
"""

from collections.abc import Collection

from fastapi import Request
from fastapi.params import Depends

from models.errors import Fault, InputError

_LONGEST_SHOWN = 64


def only_parameters(
    *once: str, repeatable: Collection[str] = (), fault: Fault | None = None
) -> Depends:
    """A route's dependency that refuses any other parameter, and a second use of one in `once`.

    The refusal names the parameter, unless the route has a `fault` of its own.
    """
    advice = f"Send only {', '.join(once)}, each once." if once else "This route takes none."
    advice += f" You may also repeat {', '.join(repeatable)}." if repeatable else ""

    async def check(request: Request) -> None:
        unused = set(once)
        for name, _ in request.query_params.multi_items():
            if name not in unused and name not in repeatable:
                message = f"This query parameter is not expected. {advice}"
                named = Fault(name[:_LONGEST_SHOWN], "unknown_parameter", message)
                raise InputError([fault or named])
            unused.discard(name)

    return Depends(check)
