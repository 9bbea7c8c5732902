"""However a resource names the patient, it is theirs, or is skipped, or is refused."""

import pytest

from tests.support.ehr import (
    AGE,
    Reply,
    bundle,
    cards,
    days_ago,
    eye,
    field_test,
    form,
    hook,
    mass,
    patient,
    pointing_to,
    structure,
)
from tests.support.r4 import assert_valid
from tests.support.server import serving

MRN, NATIONAL = "https://hospital.example/mrn", "urn:oid:1.2.3"
NUMBERS = [{"system": NATIONAL, "value": "9"}, {"system": MRN, "value": "007"}]
KNOWN = patient(identifier=NUMBERS, gender="female")


def named(reference):
    return {"subject": {"reference": reference}}


def holding(**changes):
    return named("#p") | {"contained": [patient(id="p", **changes)]}


def send(server, subject):
    return Reply(server.client, bundle(KNOWN, *field_test(), eye("iop", 38, **subject)))


@pytest.mark.parametrize(
    "subject",
    [
        named(f"Patient?identifier={MRN}|007"),
        named("Patient?identifier=https%3A%2F%2Fhospital.example%2Fmrn%7C007"),
        named(f"https://ehr.invalid/fhir/Patient?identifier={NATIONAL}|9"),
        named("Patient?identifier=007"),
        named("Patient?_id=p1"),
        holding(identifier=NUMBERS[1:], birthDate=None),
        holding(),
    ],
)
def test_contained_and_conditional_references_are_followed(server, subject):
    assert send(server, subject).inputs["right"]["iop"] == 38
    [card] = cards(server, hook(*field_test(), eye("iop", 38, **subject), patient=KNOWN))
    assert "38 mmHg" in card["detail"]


@pytest.mark.parametrize(
    "subject",
    [
        named(f"Patient?identifier={MRN}|008"),
        named("Patient?_id=p2"),
        holding(identifier=[{"system": MRN, "value": "008"}]),
        holding(birthDate="1990-01-01"),
        holding(identifier=NUMBERS, birthDate="1990-01-01"),
    ],
)
def test_one_to_another_patient_is_refused(server, subject):
    assert send(server, subject).refusal == ["mixed_patients"]


@pytest.mark.parametrize(
    "subject",
    [
        named("Patient?name=Madeup"),
        named(f"Patient?identifier={MRN}|007,{MRN}|008"),
        named("Patient?identifier=008"),
        named(f"Group?identifier={MRN}|007"),
        named("#absent"),
        holding(birthDate=None),
        holding(gender="male"),
    ],
)
def test_one_that_could_be_to_anyone_is_skipped(server, subject):
    reply = send(server, subject)
    assert "iop" not in reply.inputs["right"]
    assert reply.codes() == ["no_subject"]


def test_a_contained_patient_may_be_the_only_one(server):
    theirs = holding(identifier=NUMBERS[1:], gender="male")
    for sent in (
        bundle(eye("md", -3, **theirs), eye("psd", 2, **theirs)),
        form({"md": -3}, **theirs),
    ):
        reply = Reply(server.client, sent)
        [record] = reply.records
        assert (record["input"]["age"], record["groups"]) == (AGE, {"sex": "male"})
        assert record["patient"] == f"{MRN}|007"
        assert_valid(reply.body)
    twins = [eye("md", -3, **holding(name=[{"given": [name]}])) for name in "AB"]
    assert Reply(server.client, bundle(*twins)).refusal == ["mixed_patients"]


def identity(record):
    return [record[key] for key in ("patient", "side", "lesion", "date", "groups")]


def test_whose_case_it_is_reaches_the_record_by_both_routes(server):
    described = [
        mass("birads", "397145000", **pointing_to("BodyStructure/s")),
        mass("shape", "49608001", effectiveDateTime=days_ago(40)),
    ]
    lesion = structure("left", identifier=[{"value": "L2"}])
    [by_fhir] = Reply(server.client, bundle(KNOWN, lesion, *described), "mammographic-mass").records
    request = hook(*described, patient=KNOWN, bodyStructures=bundle(lesion))
    [card] = cards(server, request, "/cds-services/mammographic-mass")
    by_hook = server.client.get(f"/predictions/{card['uuid']}").json()
    expected = ["Patient/p1", "left", "L2", days_ago(10), {"sex": "female"}]
    assert identity(by_fhir) == identity(by_hook) == expected
    assert (by_fhir["user"], by_hook["user"]) == (None, "Practitioner/u1")


def test_a_form_names_its_lesion(server):
    answers = {"body-side": "left", "body-lesion": "2", "birads": 4, "age": 50}
    sent = form(answers, authored=days_ago(3))
    [record] = Reply(server.client, sent, "mammographic-mass").records
    assert identity(record) == ["Patient/p1", "left", "2", days_ago(3), None]


def test_a_name_that_lasts_only_for_the_request_is_not_stored_as_the_patient(server):
    nameless = {"fullUrl": "urn:uuid:1", "resource": patient(id=None)}
    [record] = Reply(server.client, bundle(nameless, eye("md", -3, **named("urn:uuid:1")))).records
    assert record["patient"] is None


def test_the_sites_record_number_is_the_patient_by_every_route(tmp_path):
    merged = [*NUMBERS, {"system": MRN, "value": "006", "use": "old"}]
    with serving(tmp_path, "--patient-system", MRN) as server:
        direct = {"task": "glaucoma", "patient": "007", "features": {"md": -3, "age": 60}}
        server.client.post("/predict", json=direct).raise_for_status()
        assert Reply(server.client, bundle(patient(identifier=merged), *field_test())).status == 200
        by_number = form({"md": -3, "age": 60}, **named(f"Patient?identifier={MRN}|007"))
        assert Reply(server.client, by_number).status == 200
        cards(server, hook(*field_test(), patient=KNOWN))
        searched = server.client.post("/predictions/search", json={"patient": "007"})
        assert len(searched.json()["results"]) == 4
        for numbers in ([], [*NUMBERS, {"system": MRN, "value": "008"}]):
            reply = Reply(server.client, bundle(patient(identifier=numbers), *field_test()))
            assert reply.records[0]["patient"] == "Patient/p1"
            assert reply.codes("warning") == ["no_record_number"]


def test_a_site_may_say_that_the_resources_id_is_the_record_number(tmp_path):
    with serving(tmp_path, env={"CLINFER_PATIENT_SYSTEM": "Patient.id"}) as server:
        assert Reply(server.client, bundle(KNOWN, *field_test())).records[0]["patient"] == "p1"
