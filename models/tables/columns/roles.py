"""The columns that say whose case a row is and how it turned out, by their usual headings."""

import re

import polars as pl

from models.tasks.spelling import key, split_unit, words_in_order
from models.tasks.task import MONTHS_IN_A_DAY

LABEL, PATIENT, SIDE, LESION, DATE, MONTHS, REFERENCE = ROLES = (
    *("label", "patient", "side", "lesion", "date", "months", "reference"),
)


def _numbered(*stems: str) -> list[str]:
    return [f"{stem} {word}" for stem in stems for word in ("id", "no", "nr", "number")]


MONTHS_IN = {"days": MONTHS_IN_A_DAY, "weeks": 7 * MONTHS_IN_A_DAY, MONTHS: 1.0, "years": 12.0}
_TIME_UNITS = {
    word: unit
    for unit, spellings in {
        "days": "d day days dys tag tage tagen jour jours día días dia dias giorni dagen dni",
        "weeks": "w wk wks week weeks woche wochen semaines semanas settimane weken",
        MONTHS: "m mo mos mon mth mths month months monat monate monaten mois meses mesi maanden",
        "years": "y yr yrs year years jahr jahre jahren ans années años anos anni jaar jaren lata",
    }.items()
    for word in spellings.split()
}
_has_joined_unit = re.compile(r".+?(days|weeks|months|years|yrs)").fullmatch
_FOLLOW_UP_WORDS = {
    "follow",
    "followup",
    "fu",
    "survival",
    "surv",
    "rfs",
    "dfs",
    "pfs",
    "efs",
    "tte",
}
# Not "OS months": a file may have that beside the time to another event, which its label is of.
_FOLLOW_UP_HEADINGS = [
    heading.format(unit)
    for unit in (MONTHS, "days", "years", "weeks")
    for heading in (
        *("follow-up {}", "{} of follow-up", "{} follow-up", "follow-up in {}", "{} followed"),
        *("follow-up time {}", "follow-up time in {}", "fu {}", "time to event {}", "{} to event"),
    )
]

# Only these are the site's own id for a person. The others may be a study's or a row's number.
_SURE_PATIENT = [
    *("patient", *_numbered("patient", "pat"), "mrn", "medical record number"),
    *_numbered("hospital", "nhs"),
]
# In order of preference.
USUAL_HEADINGS = {
    LABEL: ["label", "diagnosis", "target", "class"],
    PATIENT: [
        *(*_SURE_PATIENT, "subject", *_numbered("subject", "participant"), "record id"),
        *("patient code", "patient name", "pid", "id"),
    ],
    SIDE: [
        *("side", "laterality", "eye", "breast", "rl", "lr", "od os", "right left", "left right"),
        *("seite", "auge", "côté", "oeil", "lado", "ojo", "lato", "occhio", "oog", "眼别"),
    ],
    LESION: ["lesion", *_numbered("lesion", "mass")],
    DATE: [
        *("exam date", "examination date", "date of exam", "date of examination", "test date"),
        *("visit date", "date of visit", "study date", "date", "datum"),
    ],
    MONTHS: ["months", *_FOLLOW_UP_HEADINGS],
    REFERENCE: ["reference"],
}
_RANKED = {key(h): (role, rank) for role, hs in USUAL_HEADINGS.items() for rank, h in enumerate(hs)}
_SURE_KEYS = set(map(key, _SURE_PATIENT))
_ID_WORDS = {"id", "no", "nr", "num", "number", "nummer", "numero", "mrn", "identifier"}


def usual_role(heading: str) -> tuple[str, int] | None:
    """Its role, and its rank among that role's headings."""
    name, note = split_unit(heading.replace("#", " no"))
    # "Follow-up (months)" is one heading. "(0 = no)" and "(dd/mm/yy)" leave a role as it is.
    is_format = not note or re.search(r"[\d=/]|(?i:yy)", note)
    return _RANKED.get(key(f"{name} {note or ''}")) or (
        _RANKED.get(key(name)) if is_format else None
    )


def usual_roles(header: list[str], free: list[int]) -> dict[str, list[int]]:
    """Each role's columns: those of the `free` ones that have its most preferred heading."""
    is_scored = "modelversion" in map(key, header)  # There, `class` is the model's own answer.
    ranked: dict[str, dict[int, list[int]]] = {}
    for at in free:
        if (usual := usual_role(header[at])) and not (is_scored and key(header[at]) == "class"):
            ranked.setdefault(usual[0], {}).setdefault(usual[1], []).append(at)
    return {role: by_rank[min(by_rank)] for role, by_rank in ranked.items()}


def time_units_in(heading: str) -> list[str]:
    """The units of time that it names. "5-year" is no unit, and a letter is one only at the end."""
    parts, units = words_in_order(heading), []
    for at, word in enumerate(parts):
        joined = _has_joined_unit(word)
        unit = _TIME_UNITS.get(joined[1] if joined else word)
        is_counted = at > 0 and parts[at - 1].isdigit()
        if unit and not is_counted and (len(word) > 1 or at == len(parts) - 1):
            units.append(unit)
    return [*dict.fromkeys(units)]


def may_be_follow_up(heading: str) -> bool:
    parts = words_in_order(heading)
    if {"age", "date", "status", "event"} & set(parts) and not {"time", "to"} & set(parts):
        return False
    is_a_time = any(word.endswith("time") or word in _FOLLOW_UP_WORDS for word in parts)
    return is_a_time or (bool(time_units_in(heading)) and parts != ["year"])


def is_sure_patient(heading: str) -> bool:
    return key(heading.replace("#", " no")) in _SURE_KEYS


def holds_names(cells: pl.Series) -> bool:
    """Two people can have one name, so it is no id, whatever its heading."""
    texts = cells.drop_nulls().head(200)
    return texts.str.contains(r"^\s*\p{L}\D*[\s,]\D*\p{L}\.?\s*$").sum() * 2 > len(texts)


def numbers_hospitals(heading: str, cells: pl.Series) -> bool:
    """In a study of several hospitals, "Hospital no" is not the patient's."""
    is_short = not (cells.str.strip_chars().str.len_chars() > 2).any()
    return key(heading).startswith("hospital") and is_short


def is_headed_as_id(heading: str) -> bool:
    """As "Visit no" is, and "No of nodes" is not."""
    last_words = words_in_order(heading.replace("#", " no"))[-1:]
    return bool(_ID_WORDS.intersection(last_words))
