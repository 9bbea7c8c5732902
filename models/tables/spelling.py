"""How headings and units are compared, whatever their case, spacing or slips."""

import re
import unicodedata
from difflib import SequenceMatcher

from models.tasks.field import Field, fold

MAX_HEADING = 200
_BRACKETED = re.compile(r"(.+?)\s*[(\[\uff08]([^()\[\]]*)[)\]\uff09]\W*", re.DOTALL)
_PUNCTUATION = re.compile(r"""[.,:;/*#'"()\[\]\u200b\ufeff]""")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SAME_UNIT = {"um": "μm", "micron": "μm", "microns": "μm", "percent": "%"}
_SAME_UNIT |= dict.fromkeys(["y", "yr", "yrs", "year"], "years")
_SAME_UNIT |= dict.fromkeys(["micrometres", "micrometers"], "μm")


def key(heading: str) -> str:
    """The form in which headings are compared."""
    return fold(_PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", heading[:MAX_HEADING])))


def split_unit(heading: str) -> tuple[str, str | None]:
    match = _BRACKETED.fullmatch(heading.strip()[:MAX_HEADING])
    return (match[1], match[2].strip()) if match else (heading.strip(), None)


def is_unit_of(field: Field, text: str) -> bool:
    def unit(spelling: str) -> str:
        bare = key(spelling.removeprefix("in ")).replace("^", "")
        return _SAME_UNIT.get(bare, bare)

    return field.unit is not None and unit(text) == unit(field.unit)


def shown(heading: str) -> str:
    return " ".join(heading.split())[:64]


def words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text[:MAX_HEADING])}


def likeness(heading: str, field: Field) -> float:
    """Above 0 for a slip of the keyboard, or the field's name with words added or left out."""
    bare = split_unit(heading)[0]
    typed, kept, best = key(bare), words(bare), 0.0
    for name in (field.name, *field.aliases, split_unit(field.label)[0]):
        meant, own = key(name), words(name)
        matcher = SequenceMatcher(None, typed, meant)
        if matcher.quick_ratio() < 0.6 and not own & words(heading):
            continue
        ratio = matcher.ratio()
        longest = max(len(typed), len(meant))
        one_slip = longest > 2 and longest - round(ratio * (len(typed) + len(meant)) / 2) <= 1
        reworded = bool(own and kept) and (own <= words(heading) or kept <= own)
        if ratio >= 0.8 or one_slip or reworded or sorted(typed) == sorted(meant):
            best = max(best, ratio + 0.01)
    return best
