"""Which eye or breast an Observation names, in codes and in words, and which structure in it."""

import re
from typing import NamedTuple

from app.ehr.chart.codemap import CodeMap, Site, look_up
from app.ehr.fhir import terms
from app.ehr.fhir.reading import shapes
from app.ehr.fhir.reading.contents import Contents, split_reference

_BODY_SITE = f"{terms.HL7_EXTENSIONS}/bodySite"
# SNOMED CT can refine a site with a laterality: 71341001:272741003=7771000.
_LATERALITY = ":272741003="
_IDENTITY = ("id", "identifier", "description", "location", "locationQualifier")
# Inside longer text, OS, OD, LE and RE count only in capitals: "os" is also a bone.
_side_words = re.compile(
    r"""(?<![A-Za-z])(?:
        (?P<left>  (?i: left  | lt | sinister | l[ ](?:eye|breast) | ^(?:l|os|le)$ ) | O\.?S | LE )
      | (?P<right> (?i: right | rt | dexter   | r[ ](?:eye|breast) | ^(?:r|od|re)$ ) | O\.?D | RE )
    )(?![A-Za-z])""",
    re.VERBOSE,
).finditer


class Place(NamedTuple):
    sites: frozenset[Site] = frozenset()
    worded: frozenset[str] = frozenset()
    """The sides that its text names: too loose to settle a side, but enough to contradict one."""
    structures: frozenset[str] = frozenset()

    def joined(self, other: "Place") -> "Place":
        if not any(other):
            return self
        return Place(
            self.sites | other.sites, self.worded | other.worded, self.structures | other.structures
        )


NOWHERE = Place()


class Sites:
    def __init__(self, contents: Contents, codes: CodeMap) -> None:
        self._codes = codes
        self._structures: dict[str, Place] = {}
        for held in contents.structures:
            place = self._of_structure(held.resource, held.source.name)
            for name in {f"BodyStructure/{held.resource.get('id')}", split_reference(held.url)[1]}:
                self._structures[name] = place.joined(self._structures.get(name, NOWHERE))
        self.lacks_a_structure = False
        """An Observation pointed to a BodyStructure that was not sent."""

    def contained_in(self, observation: shapes.Observation, path: str) -> dict[str, Place]:
        structures = (
            shapes.checked(shapes.BodyStructure, sent, f"{path}.contained[{at}]")
            for at, sent in enumerate(observation.get("contained", []))
            if sent.get("resourceType") == "BodyStructure"
        )
        # Each Observation has its own copy, so only the content says whether two are the same.
        return {
            f"#{it.get('id')}": self._of_structure(it, repr([it.get(key) for key in _IDENTITY]))
            for it in structures
        }

    def linked(
        self, element: shapes.Element | shapes.Concept, contained: dict[str, Place]
    ) -> Place:
        """Where the BodyStructures that its extensions point to are."""
        found = NOWHERE
        for extension in element.get("extension", []):
            if extension.get("url") == _BODY_SITE:
                reference = extension.get("valueReference", {})
                name = split_reference(reference.get("reference", ""))[1]
                place = contained.get(name, self._structures.get(name)) if name else None
                self.lacks_a_structure |= bool(name) and place is None
                place = place or Place(structures=frozenset([name or repr(reference)]))
                found = found.joined(place).joined(_worded(reference.get("display", "")))
        return found

    def named(self, concept: shapes.Concept) -> Place:
        if not concept:
            return NOWHERE
        codings: list[shapes.Coding] = [
            {**coding, "code": coding.get("code", "").rpartition(_LATERALITY)[2]}
            for coding in concept.get("coding", [])
        ]
        return Place(frozenset(look_up(self._codes.sites, codings)), in_words(concept).worded)

    def _of_structure(self, structure: shapes.BodyStructure, identity: str) -> Place:
        place = Place(structures=frozenset([identity]))
        if shapes.is_modified(structure) or structure.get("active") is False:
            return place
        for concept in [structure.get("location", {}), *structure.get("locationQualifier", [])]:
            place = place.joined(self.named(concept))
        return place.joined(_worded(structure.get("description", "")))


def in_words(concept: shapes.Concept) -> Place:
    texts = [concept.get("text", "")]
    for coding in concept.get("coding", []):
        texts += [coding.get("display", ""), coding.get("code", "")]
    return _worded(*texts)


def _worded(*texts: str) -> Place:
    """A text that names both sides contradicts neither."""
    each = ({str(word.lastgroup) for word in _side_words(text.strip())} for text in texts if text)
    sides = [named.pop() for named in each if len(named) == 1]
    return Place(worded=frozenset(sides)) if sides else NOWHERE
