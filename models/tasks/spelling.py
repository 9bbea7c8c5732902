"""How headings, names and units are compared, whatever their case, spacing or slips."""

import re
import unicodedata
from difflib import SequenceMatcher

from models.tasks.field import Field, run_together

MAX_HEADING = 200
_BRACKETED = re.compile(r"(.+?)\s*[(\[\uff08]([^()\[\]]*)[)\]\uff09]\W*", re.DOTALL)
_PUNCTUATION = re.compile(r"""[.,:;/*#'"()\[\]\u200b\ufeff]""")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_SAME_UNIT = {"um": "μm", "micron": "μm", "microns": "μm", "percent": "%"}
_SAME_UNIT |= dict.fromkeys(["y", "yr", "yrs", "year"], "years")
_SAME_UNIT |= dict.fromkeys(["micrometres", "micrometers"], "μm")


def key(heading: str) -> str:
    """The form in which headings are compared: run together, and without punctuation."""
    return run_together(_PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", heading[:MAX_HEADING])))


def split_unit(heading: str) -> tuple[str, str | None]:
    match = _BRACKETED.fullmatch(heading.strip()[:MAX_HEADING])
    return (match[1], match[2].strip()) if match else (heading.strip(), None)


def unit_key(text: str) -> str:
    bare = key(text.removeprefix("in ")).replace("^", "")
    return _SAME_UNIT.get(bare, bare)


def is_unit_of(field: Field, text: str) -> bool:
    if field.bands:
        return field.bands_in(text) is not None
    return field.unit is not None and unit_key(text) == unit_key(field.unit)


def shown(heading: str) -> str:
    return " ".join(heading.split())[:64]


def spaced(text: str) -> str:
    """With a space wherever a capital starts a word: "PatientAge" is "Patient Age"."""
    return _WORD_START.sub(" ", text[:MAX_HEADING])


def words_in_order(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(spaced(text))]


def words(text: str) -> set[str]:
    return set(words_in_order(text))


def _names_of(field: Field) -> list[str]:
    return [field.name, *field.aliases, split_unit(field.label)[0]]


def is_slip(typed: str, meant: str) -> bool:
    """Whether two keys differ by at most one letter. Short ones must have the same letters, since
    PSA is no slip for PSD."""
    longest = max(len(typed), len(meant))
    if longest - min(len(typed), len(meant)) > 1:
        return False
    shared = sum(size for *_, size in SequenceMatcher(None, typed, meant).get_matching_blocks())
    return longest - shared <= 1 and (longest > 4 or set(typed) == set(meant))


def is_slip_for(heading: str, field: Field) -> bool:
    typed = key(split_unit(heading)[0])
    return any(is_slip(typed, key(name)) for name in _names_of(field))


def sounds_like(heading: str, field: Field) -> bool:
    """Whether it is near one of the field's names, or is one with words added or left out."""
    bare = split_unit(heading)[0]
    typed, bare_words, all_words = key(bare), words(bare), words(heading)
    for name in _names_of(field):
        matcher, name_words = SequenceMatcher(None, typed, key(name)), words(name)
        if name_words and bare_words and (name_words <= all_words or bare_words <= name_words):
            return True
        if matcher.quick_ratio() >= 0.8 and matcher.ratio() >= 0.8:
            return True
    return is_slip_for(heading, field)


def why_not(heading: str, field: Field) -> str | None:
    """The task's reason, if the heading has the words of one of the field's false friends."""
    for friend, reason in field.false_friends.items():
        if key(friend) == key(heading) or (words(friend) and words(friend) <= words(heading)):
            return reason
    return None
