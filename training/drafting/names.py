"""Gathers a column's words into categories or classes, and tells which class is the disease."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from models.record import Ints
from models.tables.cells.numbers import is_missing, tidy
from models.tables.options import as_typed, pairs, refusal
from models.tables.report import counted
from models.tasks.field import fold, folded_index
from models.tasks.spelling import shown, words
from training.data.limits import MAX_CLASSES

Synonyms = dict[str, list[str]]
"""Each name, with its other spellings."""

# A word that is not here costs the user a question, and never a wrong guess.
_YES = {"yes", "y", "true", "1", "+", "positive", "pos", "present", "presence", "ja", "oui"}
_YES |= {"sí", "si", "sì", "sim", "tak", "да", "是", "阳性", "positiv", "positivo", "positif"}
_NO = {"no", "n", "false", "0", "-", "negative", "neg", "absent", "absence", "nein", "nee", "nej"}
_NO |= {"non", "não", "nie", "нет", "否", "阴性", "negativ", "negativo", "négatif"}
_HEALTHY = ["healthy", "normal", "control", "nodisease", "none", "negative", "absent", "benign"]
_WELL = {*_HEALTHY, "alive", "survived", "controls"}
_ILL = {"malignant", "abnormal", "disease", "diseased", "cancer", "sick", "dead", "died"}
# Each is the healthy class, then the disease. Alone, any of these could be either.
_CODED_PAIRS = [("0", "1"), ("-1", "1"), ("b", "m"), *(("n", letter) for letter in "yjpr")]
_NEGATION = re.compile(r"no[nt]?|without")
_is_good_news = re.compile(
    r"(?i)health|(?<!ab)normal|benign|control|surviv|alive|respon|cure|recover|remission|union|free"
    r"|success|heal"
).search


def spellings(texts: pl.Series) -> Counter[str]:
    """The distinct values, each as it is most often typed, with how many rows have it."""
    usual: dict[str, str] = {}
    counts: Counter[str] = Counter()
    typed: Counter[str] = Counter()
    for text, count in texts.drop_nulls().alias("text").value_counts().sort("text").iter_rows():
        typed[re.sub(r"^(-?\d+)\.0$", r"\1", tidy(text))] += count
    for text, count in typed.most_common():
        # Beside a plus, a minus is a finding and not a gap.
        if fold(text) and (not is_missing(text) or (text == "-" and "+" in typed)):
            counts[usual.setdefault(fold(text), text)] += count
    return counts


def gathered(counts: Counter[str]) -> Synonyms:
    """With Y under Yes, and M under Male."""
    names = sorted(counts, key=lambda name: (len(name) * name.isdigit(), name))
    sides = [[name for name in names if fold(name) in side] for side in (_NO, _YES)]
    if all(sides) and sum(map(len, sides)) == len(names):
        by_length = [sorted(side, key=len, reverse=True) for side in sides]
        return dict(sorted((side[0], side[1:]) for side in by_length))
    meant = {}
    for short in names:
        longer = [name for name in names if _is_short_for(short, name)]
        if longer and all(_is_short_for(name, max(longer, key=len)) for name in longer[:-1]):
            meant[short] = max(longer, key=len)
    # One such pair may be chance, as N is beside Naevus. Several are a habit of the typist's.
    if len(set(meant.values())) < 2:
        meant = {}
    return {name: [s for s in meant if meant[s] == name] for name in names if name not in meant}


def _is_short_for(short: str, name: str) -> bool:
    """Not as II is for III, or A for AB."""
    is_word = name.isalpha() and (len(name) > 4 or not name.isupper())
    is_numeral = re.fullmatch(r"(?i)[ivx]+[abc]?", name)
    is_start = len(short) < min(len(name), 4) and fold(name).startswith(fold(short))
    return is_word and is_start and not is_numeral


def positions(texts: pl.Series, names: Synonyms) -> Ints:
    """Each row's place among `names`, or -1."""
    index, texts = folded_index(names), texts.fill_null("")
    places = {text: index.get(fold(tidy(text).removesuffix(".0")), -1) for text in texts.unique()}
    return texts.replace_strict(places, return_dtype=pl.Int64).to_numpy().astype(np.intp)


@dataclass(frozen=True)
class Classes:
    names: Synonyms
    """Of two, the second is the disease."""
    healthy: str | None
    """Of three or more."""
    left_out: list[str]
    note: str


def guess_classes(
    heading: str, texts: pl.Series, positive: str | None, told: Sequence[str]
) -> Classes:
    """`told` is what --class says."""
    names, left_out = _as_told(spellings(texts), told)
    if not 2 <= len(names) <= MAX_CLASSES:
        values = counted(len(names), "distinct value")
        message = f"The label has {values}, and needs 2 to {MAX_CLASSES}."
        advice = " If so, join rare classes with --class VALUE=CLASS." * (len(names) > 2)
        raise refusal("bad_label", f"{message} Is --label the right column?{advice}")
    listed = ", ".join(map(shown, names))
    if positive is not None:
        position = folded_index(names).get(fold(tidy(positive)))
        if len(names) > 2 or position is None:
            message = f"--positive must be one of two classes. They are: {listed}."
            if len(names) > 2:
                message += " Join two with --class VALUE=CLASS, or leave one out: --class VALUE=."
            raise refusal("bad_option", message, "positive", names)
        disease = list(names)[position]
        note = f"'{disease}' is the positive class."
    elif len(names) > 2:
        healthy = next((n for word in _HEALTHY for n in names if fold(n) == word), None)
        note = f"'{healthy}' is" if healthy else "None is"
        note = f"{len(names)} classes. {note} taken to mean no disease."
        return Classes(names, healthy, left_out, note)
    else:
        disease = _disease(heading, *names)
        note = (
            f"'{disease}' is taken to be the positive class (the disease), by the names. "
            "If that is wrong, use --positive."
        )
    in_order = {name: names[name] for name in sorted(names, key=disease.__eq__)}
    return Classes(in_order, None, left_out, note)


def _as_told(counts: Counter[str], told: Sequence[str]) -> tuple[Synonyms, list[str]]:
    """The classes, and the labels whose rows are left out."""
    typed, moved = {fold(name): name for name in counts}, {}
    for text, name in pairs("class", told, may_be_empty=True):
        if fold(tidy(text)) not in typed:
            message = f"--class names no label of this file: '{shown(text)}'."
            raise refusal("bad_option", message, "class")
        moved[typed[fold(tidy(text))]] = name
    names = gathered(Counter({name: n for name, n in counts.items() if name not in moved}))
    for text, name in moved.items():
        if name:
            known = folded_index(names).get(fold(name))
            synonyms = names.setdefault(name, []) if known is None else [*names.values()][known]
            synonyms += [text] * (fold(text) != fold(name))
    try:
        folded_index(names)
    except ValueError:
        message = "--class gives one label's name to another class. Choose a new name."
        raise refusal("bad_option", message, "class") from None
    return names, [text for text, name in moved.items() if not name]


def _disease(heading: str, first: str, second: str) -> str:
    """Never by which is rarer: in a hospital's file, that is often the controls."""
    for well, ill in ((first, second), (second, first)):
        if _settles(heading, well, ill) and not _settles(heading, ill, well):
            return ill
    options = " or ".join(as_typed("positive", shown(name)) for name in (first, second))
    message = f"The names of the classes do not say which is the disease. Use {options}."
    raise refusal("unknown_positive", message, "positive", (first, second))


def _settles(heading: str, well: str, ill: str) -> bool:
    # As in tested_negative and tested_positive.
    good, bad = (
        "".join(rest) if len(rest := words(name) - words(other)) == 1 < len(words(name)) else name
        for name, other in ((well, ill), (ill, well))
    )
    if fold(well).endswith(fold(ill)) and _NEGATION.fullmatch(fold(well)[: -len(fold(ill))]):
        return not _is_good_news(ill)
    good, bad = fold(good), fold(bad)
    if bad in _WELL | _NO:
        return False
    if good in _WELL - _NO or bad in _ILL:
        return True
    is_yes_or_no = (good in _NO and len(good) > 1) or (bad in _YES and len(bad) > 1)
    is_yes_or_no |= (good, bad) in [*_CODED_PAIRS, ("-", "+")] or (good in _NO and bad in _YES)
    # Under "Survived", yes is no disease.
    return is_yes_or_no and not _is_good_news(heading)
