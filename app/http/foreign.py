"""Tells a caller whose refused body is HL7 v2 or DICOM what it is, and what to send instead."""

import re
from typing import NamedTuple

from app.http.problems import Refusal
from models.errors import Fault

_ABOUT_THE_REQUEST = (400, 404, 405, 413, 415, 422)
_SNIFFED_BYTES = 512


class ForeignFormat(NamedTuple):
    start: re.Pattern[bytes]
    media_type: re.Pattern[bytes]
    message: str


_FORMATS = (
    ForeignFormat(
        # A message, batch or file header, perhaps in its MLLP frame; or the XML encoding.
        re.compile(
            rb'(?:\xef\xbb\xbf)?\s*"?(?:MSH|BHS|FHS)[^\w\s,;]{4}'
            rb"|\s*<.*urn:hl7-org:v2xml",
            re.S,
        ),
        re.compile(rb"hl7-?v2|edi-hl7|hl7\b.*er7", re.I),
        "This is an HL7 v2 message, which clinfer does not read. Have your interface engine send "
        "its values to /predict as JSON, as docs/hl7-v2.md shows.",
    ),
    ForeignFormat(
        # A file; a data set with no preamble; DICOMweb's JSON and XML.
        re.compile(
            rb".{128}DICM|[\x02\x08]\0.\0(?:UL|OB|CS|UI|.\0\0\0)"
            rb'|\s*\[?\s*\{\s*"[0-9A-F]{8}"\s*:\s*\{|\s*(?:<\?xml[^>]*>\s*)?<NativeDicomModel',
            re.S,
        ),
        re.compile(rb"application/dicom", re.I),
        "This is DICOM, which clinfer does not read: it takes measurements, not images or device "
        "reports. Send the values to /predict as JSON, as docs/hl7-v2.md shows.",
    ),
)


def naming_foreign_body(refusal: Refusal, body: bytes, content_type: bytes) -> Refusal:
    """`body` may be only its start, or empty if it was not read. It is never quoted."""
    if refusal.status in _ABOUT_THE_REQUEST:
        for known in _FORMATS:
            if known.start.match(body[:_SNIFFED_BYTES]) or (
                # A client may put its old media type on good JSON, whose faults must stand.
                known.media_type.search(content_type) and not body.lstrip().startswith(b"{")
            ):
                fault = Fault(None, "unsupported_format", known.message)
                if refusal.status in (400, 422):  # Its other faults come of misreading it.
                    return Refusal(400, [fault])
                return Refusal(refusal.status, [fault, *refusal.faults], refusal.headers)
    return refusal
