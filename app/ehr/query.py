"""A query parameter that was passed over could give the answer of another model, or another day."""

from fastapi import Request
from fastapi.params import Depends

from models.errors import Fault, InputError

_LONGEST_SHOWN = 64


def only_parameters(*known: str) -> Depends:
    advice = f"Send only {', '.join(known)}, each once." if known else "This route takes none."

    async def check(request: Request) -> None:
        left = set(known)
        for name, _ in request.query_params.multi_items():
            if name not in left:
                message = f"This query parameter is not expected. {advice}"
                raise InputError([Fault(name[:_LONGEST_SHOWN], "unknown_parameter", message)])
            left.remove(name)

    return Depends(check)
