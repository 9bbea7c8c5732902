"""Which eye or breast an Observation's body site names."""

import re

from app.ehr import shapes, terms
from app.ehr.codemap import CodeMap, Site, look_up
from app.ehr.contents import Contents, split_reference

_BODY_SITE = f"{terms.HL7_EXTENSIONS}/bodySite"
# SNOMED CT can refine a site with a laterality: 71341001:272741003=7771000.
_LATERALITY = ":272741003="
_side_words = re.compile(r"\b(?:left|right)\b").findall


class Sites:
    def __init__(self, contents: Contents, codes: CodeMap) -> None:
        self._codes = codes
        self._structures: dict[str, set[Site]] = {}
        for held in contents.structures:
            named = self._of_structure(held.resource)
            for name in {f"BodyStructure/{held.resource.get('id')}", split_reference(held.url)[1]}:
                self._structures.setdefault(name, set()).update(named)
        self.lacks_a_structure = False
        """An Observation pointed to a BodyStructure that was not sent."""

    def contained_in(self, observation: shapes.Observation, path: str) -> dict[str, set[Site]]:
        return {
            f"#{sent.get('id')}": self._of_structure(
                shapes.checked(shapes.BodyStructure, sent, f"{path}.contained[{at}]")
            )
            for at, sent in enumerate(observation.get("contained", []))
            if sent.get("resourceType") == "BodyStructure"
        }

    def linked(
        self, element: shapes.Element | shapes.Concept, contained: dict[str, set[Site]]
    ) -> set[Site]:
        """The sites of the BodyStructures that its extensions point to."""
        found: set[Site] = set()
        for extension in element.get("extension", []):
            if extension.get("url") == _BODY_SITE:
                name = split_reference(extension.get("valueReference", {}).get("reference", ""))[1]
                named = contained.get(name, self._structures.get(name)) if name else set()
                self.lacks_a_structure |= named is None
                found |= named or set()
        return found

    def coded(self, concept: shapes.Concept) -> set[Site]:
        codings: list[shapes.Coding] = [
            {**coding, "code": coding.get("code", "").rpartition(_LATERALITY)[2]}
            for coding in concept.get("coding", [])
        ]
        return set(look_up(self._codes.sites, codings))

    def _of_structure(self, structure: shapes.BodyStructure) -> set[Site]:
        if shapes.is_modified(structure) or structure.get("active") is False:
            return set()
        concepts = [structure.get("location", {}), *structure.get("locationQualifier", [])]
        return {site for concept in concepts for site in self.coded(concept)}


def sides_in_words(concept: shapes.Concept) -> set[str]:
    """Free text is too loose to settle a side, but enough to cast doubt on one."""
    return set(_side_words(concept.get("text", "").lower()))
