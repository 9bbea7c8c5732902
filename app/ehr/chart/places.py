"""Works out where on the body a result is from: the side, the organ and the lesion."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from app.ehr.chart.codemap import BodySite, Code, CodeMap, look_up

SIDES = ("right", "left")

# SNOMED CT can refine a site with a laterality: 81745001 |Eye| : 272741003 = 7771000.
_LATERALITY = ":272741003="
_terms_and_spaces = re.compile(r"\|[^|]*\||\s")
# Inside longer text, OS, OD, LE and RE count only in capitals: "os" is also a bone.
_side_words = re.compile(
    r"""(?<![A-Za-z])(?:
        (?P<left>  (?i: left  | lt | sinister | l[ ](?:eye|breast) | ^(?:l|os|le)$ ) | O\.?S | LE )
      | (?P<right> (?i: right | rt | dexter   | r[ ](?:eye|breast) | ^(?:r|od|re)$ ) | O\.?D | RE )
    )(?![A-Za-z])""",
    re.VERBOSE,
).finditer


class Lesion(NamedTuple):
    identity: str
    """Tells it from any other in the same request."""
    label: str | None
    """A name that lasts from one request to the next, if it has one."""


class Place(NamedTuple):
    """All that a result says of where it is from, contradictions included."""

    sites: frozenset[BodySite] = frozenset()
    texts: frozenset[str] = frozenset()
    lesions: frozenset[Lesion] = frozenset()
    unknown_site: bool = False
    """It has a coded site that is not in the code map, and that may be on either side."""
    unseen_site: bool = False
    """It points to a description of its site that was not sent."""

    def one_side(self, coded: set[str]) -> str | None:
        """The side that codes give, if they give just one and its words say no other."""
        return next(iter(coded)) if len(coded) == 1 and self.worded_sides <= coded else None

    def joined(self, other: "Place") -> "Place":
        if not any(other):
            return self
        return Place(
            self.sites | other.sites,
            self.texts | other.texts,
            self.lesions | other.lesions,
            self.unknown_site or other.unknown_site,
            self.unseen_site or other.unseen_site,
        )

    @property
    def coded_sides(self) -> set[str]:
        return {site.side for site in self.sites if site.side}

    @property
    def worded_sides(self) -> set[str]:
        """Too loose to settle a side, but enough to contradict one."""
        return {side for text in self.texts if (side := _side_in(text))}

    @property
    def organs(self) -> set[str]:
        return {site.organ for site in self.sites if site.organ}


NOWHERE = Place()


def worded_place(*texts: str) -> Place:
    return Place(texts=frozenset(filter(None, texts)))


def coded_place(translations: Sequence[Code], codes: CodeMap) -> Place:
    """One site, in any number of code systems. One code that gives its side speaks for all."""
    sites: set[BodySite] = set()
    unknown = sided = False
    for system, code in translations:
        parts = [code]
        if "=" in code and code not in codes.sites.get(system, {}):
            parts = _terms_and_spaces.sub("", code).split(_LATERALITY)
        known = look_up(codes.sites, [(system, part) for part in parts])
        sites.update(known)
        if len(known) == len(parts):
            sided |= any(site.side for site in known)
        elif code.strip():
            unknown = True
    return Place(frozenset(sites), unknown_site=unknown and not sided)


def _side_in(text: str) -> str | None:
    """A text that names both sides contradicts neither."""
    named = {str(word.lastgroup) for word in _side_words(text.strip())}
    return named.pop() if len(named) == 1 else None
