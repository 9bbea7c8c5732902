"""Tells a file's format by its first bytes, and names those that cannot be read."""

import re
import zipfile
from typing import BinaryIO, Literal

from models.tables.files.source import malformed

Format = Literal["text", "xlsx", "xls", "ods"]

DAMAGED = "The workbook is damaged. Open it in a spreadsheet, and save it again as XLSX or CSV."
_SIGNATURES = {
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP": "a picture",
    rb".{4}ftyp": "a picture or a video",
    rb".{128}DICM": "a DICOM image",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY": "a compressed archive or R data",
    rb"\$FL[23]": "an SPSS data file",
    rb"<stata_dta>": "a Stata data file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": "a SAS data file",
    rb"PAR1\x15": "a Parquet file",
    rb"SQLite format 3|.{4}Standard (?:Jet|ACE) DB": "a database",
    rb"\{\\rtf": "a word processor's document",
    rb"\x0b?[MFB][SH][HS]\|\^~": "an HL7 version 2 message",
    rb"(?i:\s*<(?:\?xml|!doctype|html|table|meta))": "a web page or XML, whatever its name ends in",
    rb'\s*(?:\[\s*)?\{\s*"': "JSON",
}
_PACKAGES = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "a document of Apple's Numbers or Pages",
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
}


def format_of(file: BinaryIO) -> Format:
    file.seek(0)
    start = file.read(512).removeprefix(b"\xef\xbb\xbf")
    if start.startswith(b"PK\x03\x04"):
        return _package_format(file)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return "xls"
    for signature, name in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            raise not_a_spreadsheet(name)
    return "text"


def _package_format(file: BinaryIO) -> Format:
    try:
        with zipfile.ZipFile(file) as package:
            parts = {name.replace("\\", "/") for name in package.namelist()}
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise malformed(DAMAGED) from None
    for part in parts & _PACKAGES.keys():
        raise not_a_spreadsheet(_PACKAGES[part])
    if "content.xml" in parts:
        return "ods"
    if "_rels/.rels" in parts or "xl/workbook.xml" in parts:
        return "xlsx"
    raise not_a_spreadsheet("a ZIP archive")


def not_a_spreadsheet(name: str) -> Exception:
    return malformed(
        f"This is {name}, not a spreadsheet that can be read. Save or export the table as CSV, "
        "XLSX, XLS or ODS."
    )
