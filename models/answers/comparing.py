"""Compares a stored answer with the same answer computed again, by a later release or elsewhere."""

from collections.abc import Mapping, Sequence
from itertools import repeat

# These say again what another key says, and older records lack them.
_REWORDINGS = {"path_display"}


def same_answer(first: object, second: object, tolerance: float = 1e-9) -> bool:
    """Whether two answers differ by no more than rounding does between machines."""
    if isinstance(first, dict) and isinstance(second, dict):
        keys = first.keys() - _REWORDINGS
        return keys == second.keys() - _REWORDINGS and all(
            same_answer(first[key], second[key], tolerance) for key in keys
        )
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same_answer, first, second, repeat(tolerance)))
    if isinstance(first, int | float) and isinstance(second, int | float):
        return abs(first - second) <= tolerance * max(1, abs(first))
    return first == second


def flag_codes(flags: Sequence[Mapping[str, object]]) -> list[object]:
    """Each code once, in order."""
    return list(dict.fromkeys(flag["code"] for flag in flags))


def same_flags(stored: Sequence[Mapping[str, object]], now: Sequence[Mapping[str, object]]) -> bool:
    """Their words may change. Flags that were stored with no `about` have each code once."""
    if not all("about" in flag for flag in stored):
        return [flag["code"] for flag in stored] == flag_codes(now)
    return [(f["code"], f["about"]) for f in stored] == [(f["code"], f["about"]) for f in now]
