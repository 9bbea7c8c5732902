"""A body in HL7 v2 or DICOM is told what it is, and is never quoted."""

import pytest

from tests.support.ehr import PREDICT

V2 = b"MSH|^~\\&|TONO|EYE|||20261201||ORU^R01|1|P|2.5\rPID|||MRN77||Madeup^Pat\r"
DICOM = b"\0" * 128 + b"DICM\x02\0\0\0UL\x04\0Madeup^Pat"
ROUTES = [
    "/predict",
    "/predict/batch",
    "/predict/file?task=glaucoma",
    "/predict/file",
    PREDICT,
    "/cds-services/glaucoma",
    "/cds-services/glaucoma/feedback",
]


@pytest.mark.parametrize("path", ROUTES)
@pytest.mark.parametrize(("body", "name"), [(V2, "HL7 v2"), (DICOM, "DICOM")], ids=["v2", "dicom"])
def test_on_every_route(server, path, body, name):
    response = server.client.post(path, content=body)
    assert response.status_code == 400
    assert f"This is {'an ' * (body == V2)}{name}" in response.text
    assert "Madeup" not in response.text


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (b"\x0b" + V2 + b"\x1c\r", "HL7 v2"),
        (b"\xef\xbb\xbf\r\n" + V2, "HL7 v2"),
        (b"FHS|^~\\&|A\rBHS|^~\\&|A\r" + V2, "HL7 v2"),
        (b'<?xml version="1.0"?>\n<ORU_R01 xmlns="urn:hl7-org:v2xml"/>', "HL7 v2"),
        (b"II*\0" + DICOM[4:], "DICOM"),
        (b"\x08\0\x05\0\x0a\0\0\0ISO_IR 100", "DICOM"),
        (b'[{"00100020": {"vr": "LO", "Value": ["1"]}}]', "DICOM"),
    ],
    ids=["mllp", "bom", "batch", "xml", "tiff-preamble", "no-preamble", "json"],
)
def test_in_their_other_forms(server, body, name):
    assert name in server.client.post("/predict", content=body).json()["detail"]


def test_where_the_size_or_the_path_is_refused_first(server):
    image = server.client.post("/predict", content=DICOM + bytes(300_000))
    assert [e["code"] for e in image.json()["errors"]] == ["unsupported_format", "body_too_large"]
    assert "HL7 v2" in server.client.post("/hl7", content=V2).text


def test_by_media_type_unless_the_body_is_json(server):
    typed = {"content-type": "application/dicom"}
    assert "DICOM" in server.client.post("/predict", content=b"\1\2", headers=typed).text
    assert "DICOM" not in server.client.post("/predict", content=b"{}", headers=typed).text
    assert "invalid_json" in server.client.post("/predict", content=b"MSH,md\n1,2").text
