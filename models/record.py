"""The base of everything that a task or model file stores."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def _finite_array(value: Any, dtype: type) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.array(value, dtype=dtype, order="C")
    except (TypeError, OverflowError) as error:
        raise ValueError("must be an array of numbers") from error
    if not np.isfinite(array).all():
        raise ValueError("must hold finite numbers only")
    array.flags.writeable = False
    return array


_as_list = PlainSerializer(lambda array: array.tolist(), when_used="json")
StoredFloats = Annotated[Floats, PlainValidator(partial(_finite_array, dtype=np.float64)), _as_list]
StoredInts = Annotated[Ints, PlainValidator(partial(_finite_array, dtype=np.intp)), _as_list]


class Record(BaseModel):
    """Frozen, and strict about names: a misspelt key is an error, never a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def describe(error: ValidationError) -> str:
    """Each problem by its place, without the input that pydantic would quote."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
        for problem in error.errors(include_input=False)[:10]
    )
