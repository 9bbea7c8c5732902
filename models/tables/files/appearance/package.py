"""Opens the ZIP file that an XLSX or ODS workbook is, within the limits on its size."""

import posixpath
import zipfile
from typing import BinaryIO
from xml.etree import ElementTree
from xml.parsers import expat

from models.tables.files.source import SheetLimits, too_large

_MAX_INDEX_BYTES = 32 << 20


class Package:
    """A ZIP file of XML parts. Its names may differ in case and slashes from the links to them."""

    def __init__(self, file: BinaryIO, limits: SheetLimits) -> None:
        self._archive, self._most_bytes = zipfile.ZipFile(file), limits.unpacked_bytes
        self._parts = {p.filename.replace("\\", "/").lower(): p for p in self._archive.infolist()}
        unpacked = sum(part.file_size for name, part in self._parts.items() if "media/" not in name)
        self._check_size(unpacked, limits.unpacked_bytes)

    def _check_size(self, size: int, most: int) -> None:
        if size > most:
            raise too_large(
                f"The workbook unpacks to more than {most >> 20} MB. Save the sheet as CSV."
            )

    def tree(self, name: str) -> ElementTree.Element:
        part = self._parts[name.lower()]
        self._check_size(part.file_size, _MAX_INDEX_BYTES)
        with self._archive.open(part) as content:
            return ElementTree.parse(content).getroot()

    def read(self, name: str) -> bytes:
        part = self._parts[name.lower()]
        self._check_size(part.file_size, self._most_bytes)
        with self._archive.open(part) as content:
            return content.read(part.file_size)  # Bounded, since the stated size may be false.

    def scan(self, name: str, parser: expat.XMLParserType) -> None:
        with self._archive.open(self._parts[name.lower()]) as content:
            parser.ParseFile(content)

    def links(self, name: str) -> dict[str, str]:
        """The parts that one links to, by each link's id and by the last word of its type."""
        folder, base = posixpath.split(name)
        # calamine looks for these two by their usual names, linked or not.
        usual = {
            kind: posixpath.join(folder, f"{kind}.xml") for kind in ("styles", "sharedStrings")
        }
        targets = {kind: path for kind, path in usual.items() if path.lower() in self._parts}
        for link in self.tree(posixpath.join(folder, "_rels", f"{base}.rels")):
            target = posixpath.join("/", folder, link.attrib["Target"].replace("\\", "/"))
            path = posixpath.normpath(target).lstrip("/")
            if path.lower() in self._parts:
                targets[link.attrib["Id"]] = path
                targets.setdefault(link.attrib["Type"].split("/")[-1], path)
        return targets
