"""The base of everything that a task or model file stores."""

import tomllib
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, ValidationError

from models.errors import DefinitionError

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


def as_rows(*constants: ArrayLike) -> tuple[Floats, ...]:
    """Each vector as a matrix of one row, and each number as an array of no dimensions.

    For a batch of one case, NumPy then has nothing to convert or broadcast, and is twice as quick.
    """
    arrays = (np.asarray(constant, dtype=np.float64) for constant in constants)
    return tuple(array[None] if array.ndim else array for array in arrays)


class Record(BaseModel):
    """Frozen, and strict about names: a misspelt key is an error, never a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def from_toml(cls, path: Path, kind: str) -> Self:
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            raise DefinitionError(f"{path} is not a valid {kind}: {describe(error)}") from None
        except (OSError, ValueError) as error:
            raise DefinitionError(f"{path} cannot be read as UTF-8 TOML: {error}") from None


def describe(error: ValidationError) -> str:
    """Each problem by its place, without the input that pydantic would quote."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
        for problem in error.errors(include_input=False)[:10]
    )
