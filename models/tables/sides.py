"""Finds right and left in headings and cells."""

import re
from collections.abc import Mapping, Sequence

from models.identity import Side
from models.tasks.spelling import key, spaced, split_unit, words_in_order

# Each pair is right, then left. These mean a side wherever they stand.
_PLAIN = """
    right/left od/os rechts/links rechtes/linkes rechte/linke rechter/linker droit/gauche
    droite/gauche derecho/izquierdo derecha/izquierda destro/sinistro destra/sinistra
    direito/esquerdo direita/esquerda dexter/sinister prawe/lewe prawa/lewa höger/vänster
    høyre/venstre højre/venstre sağ/sol правый/левый 右/左
"""
# These have other meanings, so in a heading they count only where the file has both of a pair.
_SHORT = "r/l rt/lt re/le re/li ra/la dx/sx dx/sn dx/sin od/og od/oi od/oe op/ol der/izq"
_PLAIN_PAIRS, _SHORT_PAIRS = ([p.split("/") for p in text.split()] for text in (_PLAIN, _SHORT))
_ORGAN = r"(?:[\s_-]*(?:eye|breast|side|auge|oeil|œil|ojo|occhio|olho|oog)(?![^\W_]))"
_PER_LITRE = r"(?i:[glu]/l)\b"
_DOTTED = re.compile(r"(?i)(?<![^\W_])(o|r|l)\.(d|s|e)(?:\.|(?![^\W_]))")
_IN_CHINESE = re.compile("([右左])[眼侧側乳目]?")
_JOINERS = re.compile(r"^[\s_,:/–-]+|[\s_,:/–-]+(?=$|[(\[])")


def _by_word(pairs: Sequence[Sequence[str]]) -> dict[str, Side]:
    rights: dict[str, Side] = {right: "right" for right, _ in pairs}
    return rights | {left: "left" for _, left in pairs}


def _opened(text: str) -> str:
    """With each word for a side standing apart."""
    return _IN_CHINESE.sub(r" \1 ", _DOTTED.sub(r"\1\2", spaced(text)))


class SideWords:
    def __init__(
        self, header: Sequence[str], taught: Mapping[str, Side] = {}, has_survival: bool = False
    ) -> None:
        """`taught` has a site's own words, casefolded.

        In a file that `has_survival`, OS is overall survival unless there is an OD too.
        """
        ends = set()
        for heading in header:
            for form in (heading, split_unit(heading)[0]):
                heading_words = words_in_order(re.sub(_PER_LITRE, "", _opened(form)))
                ends |= {heading_words[0], heading_words[-1]} if heading_words else set()
        paired = [pair for pair in _SHORT_PAIRS if ends.issuperset(pair)]
        self._in_cells = _by_word([*_PLAIN_PAIRS, *_SHORT_PAIRS]) | dict(taught)
        self._in_headings = _by_word([*_PLAIN_PAIRS, *paired])
        if has_survival and not any("od" in words_in_order(_opened(text)) for text in header):
            del self._in_headings["os"]
        self._in_headings |= {word: side for word, side in taught.items() if not word.isdigit()}
        listed = "|".join(map(re.escape, self._in_headings))
        word = rf"(?<![^\W_])({listed})(?![^\W_])(?<!{_PER_LITRE})"
        self._pattern = re.compile(rf"(?i)(?:(?<![^\W_]){_ORGAN}[\s_]?)?{word}{_ORGAN}?")
        self._keys = set(map(key, header))

    def split(self, heading: str) -> tuple[str, Side | None]:
        """The heading without its word for a side, and that side."""
        text = _opened(heading)
        matches = list(self._pattern.finditer(text))
        sides = {self._in_headings.get(match[1].casefold()) for match in matches}
        if len(sides) != 1:
            return self._split_run_together(heading)
        for match in reversed(matches):
            text = f"{text[: match.start()]} {text[match.end() :]}"
        return _JOINERS.sub("", re.sub(r"[(\[]\s*[)\]]", "", text)), sides.pop()

    def _split_run_together(self, heading: str) -> tuple[str, Side | None]:
        """IOPOD has a side if the file has IOPOS too."""
        whole = key(heading)
        for pair in [*_PLAIN_PAIRS, *_SHORT_PAIRS] if whole in self._keys else []:
            for word, other in (pair, pair[::-1]):
                before, after = whole.removesuffix(word), whole.removeprefix(word)
                for stem, twin in ((before, before + other), (after, other + after)):
                    if 2 <= len(stem) < len(whole) and twin in self._keys:
                        return stem, self._in_cells[word]
        return heading, None

    def of_cell(self, text: str) -> Side | None:
        typed = text.strip().casefold().removesuffix(".0")
        bare = re.sub(_ORGAN, "", _opened(typed)).strip(" .")
        return self._in_cells.get(typed) or self._in_cells.get(bare)
