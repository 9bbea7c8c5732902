"""Signs that a column's few words or codes are a field's categories, under an unknown heading."""

import unicodedata
from difflib import get_close_matches

import numpy as np
import polars as pl

from models.record import Floats
from models.tables.cells.numbers import MISSING
from models.tasks.field import Field
from models.tasks.spelling import words

_ROWS_SEEN = 2000
# Words in the headings of what clinics commonly record beside their findings.
_NO_FINDINGS = {
    *("sex", "gender", "sexe", "sexo", "sesso", "geschlecht", "geslacht", "race", "ethnicity"),
    *("visit", "round", "year", "month", "week", "day", "interval", "total", "count", "number"),
    *("clinic", "site", "centre", "center", "hospital", "ward", "department", "city", "country"),
    *("doctor", "physician", "surgeon", "examiner", "operator", "reader", "radiologist"),
    *("device", "instrument", "method", "arm", "group", "cohort", "fold", "split", "view"),
    *("height", "weight", "bmi", "smoking", "smoker", "diabetes", "hypertension"),
    *("insurance", "education", "note", "comment"),
}


def is_headed_as_no_finding(heading: str) -> bool:
    """Any other heading may be a field's name in a language that is not known."""
    return any({word, word.removesuffix("s")} & _NO_FINDINGS for word in words(heading))


def category_words(field: Field) -> list[str]:
    return [text for name, others in (field.categories or {}).items() for text in (name, *others)]


def could_name_categories(terms: list[str], field: Field) -> bool:
    """`terms` are a column's distinct cells. A site may have a few more of them than the task."""
    most = len(field.categories or ()) + len(field.qualified) + 2
    return bool(field.categories) and 0 < len(terms) <= most


def are_cognates(terms: list[str], field: Field) -> bool:
    """As "spikuliert" and "espiculado" are of "spiculated"."""
    known = [word for name in category_words(field) for word in _long_words(name)]
    return sum(_is_akin(_long_words(term), known) for term in terms) * 3 >= len(terms)


def _is_akin(term_words: list[str], known: list[str]) -> bool:
    """One word of the task's own, as in "normal tension", is too little."""
    others = [word for word in term_words if word not in known]
    if term_words and not others:
        return True
    return any(
        word.removeprefix("e")[0] == near.removeprefix("e")[0]
        for word in others
        for near in get_close_matches(word, known, cutoff=0.7)
    )


def _long_words(text: str) -> list[str]:
    """Without accents. Short words are too often alike by chance."""
    bare = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return [word.replace("k", "c") for word in words(bare) if len(word) > 3]


def goes_with(cells: pl.Series, findings: Floats) -> bool:
    """Whether the words sort the rows by a finding, as a hemifield test does and a clinic does not.

    `findings` is (rows, any), with NaN in the gaps.
    """
    texts = cells.head(_ROWS_SEEN).str.strip_chars().str.to_lowercase().fill_null("")
    groups, is_filled = texts.rank("dense").to_numpy(), ~texts.is_in(MISSING).to_numpy()
    for finding in findings[:_ROWS_SEEN].T:
        has_both = is_filled & np.isfinite(finding)
        ranks = pl.Series(finding[has_both]).rank().to_numpy()
        if len(ranks) < 2 or not ranks.var():
            continue
        _, group, sizes = np.unique(groups[has_both], return_inverse=True, return_counts=True)
        explained = (np.bincount(group, ranks) / sizes)[group].var() / ranks.var()
        # Kruskal and Wallis's H, beyond about its 99.9th percentile, and an effect that is large.
        if explained > 0.15 and explained * (len(ranks) - 1) > 8 + 2 * len(sizes):
            return True
    return False
