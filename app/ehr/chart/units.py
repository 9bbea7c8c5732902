"""Converts a number in a UCUM unit to its field's own unit."""

from models.tasks.field import Field

# A task file's spelling of a unit, where it is not the UCUM code.
_UCUM = {"mmHg": "mm[Hg]", "µm": "um", "μm": "um", "years": "a", "mm²": "mm2", "mm³": "mm3"}
# The units of one kind of quantity, each with its size.
_KINDS: list[dict[str, float]] = [
    {"um": 1, "mm": 1e3, "cm": 1e4, "m": 1e6, "nm": 1e-3},
    {"mm[Hg]": 133.322, "kPa": 1e3, "hPa": 1e2, "Pa": 1},
    {"a": 12, "mo": 1},
    {"mm2": 1e6, "um2": 1, "cm2": 1e8},
    {"mm3": 1, "uL": 1, "cm3": 1e3},
]
_SIZES = {code: kind for kind in _KINDS for code in kind}
UNITY = "1"


def ucum(field: Field) -> str:
    return _UCUM.get(field.unit, field.unit) if field.unit else UNITY


def is_known(code: str) -> bool:
    return code in _SIZES or code in ("dB", "%")


def is_ucum(field: Field) -> bool:
    """A site's own task may have a unit that is only text."""
    return is_known(ucum(field))


def factor(code: str, field: Field) -> float | None:
    """What turns a number in this unit into one in the field's; None if nothing known does."""
    wanted = ucum(field)
    if code.endswith("}"):  # An annotation, such as {score}, has no meaning.
        code = code.partition("{")[0] or UNITY
    if code == wanted:
        return 1
    sizes = _SIZES.get(wanted, {})
    return sizes[code] / sizes[wanted] if code in sizes else None


def accepted(field: Field) -> str:
    return " or ".join(_SIZES.get(ucum(field), [ucum(field)]))


def converted(number: float, by: float) -> float:
    """Without the noise of binary fractions, so that 0.531 mm is exactly 531 µm."""
    return number if by == 1 else float(f"{number * by:.12g}")
