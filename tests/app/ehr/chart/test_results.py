"""A newer result never goes unmentioned because its code, or its site's, is not known."""

import pytest

from tests.support.ehr import (
    AGE,
    DCM,
    LOCAL,
    LOINC,
    SNOMED,
    Reply,
    bundle,
    cards,
    concept,
    days_ago,
    eye,
    hook,
    mass,
    normal_eye,
    observation,
    patient,
    pointing_to,
    quantity,
    site,
    structure,
)

JUNE = days_ago(200)
NORMAL = normal_eye(effectiveDateTime=JUNE)
MASS = "mammographic-mass"


def unmapped(value, unit, name="", **changes):
    usual = {"id": "local", "valueQuantity": quantity(value, unit)}
    return observation(concept(LOCAL, "7001") | {"text": name}, **usual | changes)


def send(server, *more):
    return Reply(server.client, bundle(patient(), *NORMAL, *more))


@pytest.mark.parametrize("code", ["1290032005", "1290043002", "362502000", "18944008"])
def test_a_pressure_with_its_side_in_its_site_replaces_an_older_one(server, code):
    newer = eye("iop", 38, bodySite=concept(SNOMED, code)) | {"code": concept(LOINC, "56844-4")}
    assert send(server, newer).inputs["right"]["iop"] == 38
    assert cards(server, hook(*NORMAL, newer))[0]["indicator"] == "warning"


@pytest.mark.parametrize(
    ("result", "field"),
    [
        (unmapped(38, "mm[Hg]", bodySite=site("right eye")), "iop"),
        (unmapped(95, "mm[Hg]", bodySite=concept(SNOMED, "81745001")), "iop"),
        (unmapped(5.1, "kPa", bodySite=site("right eye")), "iop"),
        (unmapped(38, "mmHg", "Goldmann applanation", bodySite=site("right")), "iop"),
        (unmapped(38, "mm[Hg]", "Pressure OD"), "iop"),
        (unmapped(38, "mm[Hg]", bodySite={"text": "Right eye"}), "iop"),
        (unmapped(38, "mm[Hg]", "IOP", valueQuantity={"value": 38}), "iop"),
        (unmapped(38, "mm[Hg]", "IOP", effectiveDateTime=JUNE), "iop"),
        (unmapped(38, "mm[Hg]", "IOP", effectiveDateTime=None), "iop"),
        (unmapped(38, "mm[Hg]", "IOP", status="preliminary"), "iop"),
        (unmapped(0, "", "Tonometry", valueQuantity=quantity(60, "mm[Hg]", comparator=">")), "iop"),
        (unmapped(0, "", "Tonometry", valueQuantity=None, valueString="38 mm Hg"), "iop"),
        (unmapped(0, "", "IOP", valueQuantity=None, valueString="38/40"), "iop"),
        (unmapped(0, "", "Applanation tonometry", valueQuantity={"value": 38}), "iop"),
        (unmapped(0, "", "Tonometry", valueQuantity=None, valueString="OD 38, OS 40"), "iop"),
        (unmapped(38, "mm[Hg]", "Pressure", method={"text": "Goldmann"}), "iop"),
        (unmapped(-14, "dB", "HVF 24-2 MD"), "md"),
        (unmapped(-14, "dB", bodySite=site("right eye")), "md"),
        (unmapped(0.45, "mm", bodySite=site("right eye")), "cct"),
        (unmapped(52, "um", bodySite=site("right eye")), "rnfl_sit_mean"),
        (unmapped(0, "", "GHT", valueQuantity=None, valueString="Outside normal limits"), "ght"),
        (observation({"text": "Tonometry"}, id="local", component=[unmapped(38, "mm[Hg]")]), "iop"),
    ],
)
def test_a_newer_unmapped_result_of_the_organ_flags_the_answer(server, result, field):
    reply = send(server, result)
    assert reply.inputs["right"]["iop"] == 14
    assert "unmapped_result" in reply.codes("warning")
    flag = reply.records[0]["result"]["review"][0]
    assert (flag["code"], flag["about"], flag["fields"]) == ("skipped_result", "case", [field])
    [card] = cards(server, hook(*NORMAL, result))
    assert card["indicator"] == "warning"
    assert f"Observation/local ({field})".replace("_", r"\_") in card["detail"]


@pytest.mark.parametrize(
    "result",
    [
        unmapped(150, "mm[Hg]", "Systolic blood pressure"),
        unmapped(80, "mm[Hg]", "Diastolic", bodySite=concept(SNOMED, "368209003")),
        unmapped(80, "mm[Hg]", "Diastolic blood pressure", bodySite=site("right")),
        unmapped(40, "dB", "Hearing threshold", bodySite={"text": "Right ear"}),
        unmapped(0.4, "mm", bodySite=site("right breast")),
        unmapped(23.5, "mm", "Axial length", bodySite=site("right eye")),
        unmapped(-1.5, "[diop]", "Sphere", bodySite=site("right eye")),
        unmapped(34, "dB", "Foveal threshold OD", effectiveDateTime=JUNE),
        unmapped(260, "um", "Macula OD", effectiveDateTime=JUNE),
        unmapped(38, "mm[Hg]", "IOP", effectiveDateTime=days_ago(300)),
        unmapped(38, "mm[Hg]", "IOP", effectiveDateTime=days_ago(900)),
        unmapped(38, "mm[Hg]", "IOP", status="entered-in-error"),
        unmapped(38, "mm[Hg]", bodySite=site("left eye")),
        unmapped(0, "", "Eyelids", valueQuantity=None, valueString="normal"),
        unmapped(0, "", "IOP method", valueQuantity=None, valueCodeableConcept=concept(LOCAL, "3")),
    ],
)
def test_one_that_is_unrelated_or_no_newer_does_not(server, result):
    card = cards(server, hook(*NORMAL, result))[0]
    assert (card["summary"].split(":")[0], card["indicator"]) == ("Right eye", "info")


@pytest.mark.parametrize(
    "container", [{"resourceType": "DiagnosticReport"}, observation({"text": "Tonometry"})]
)
def test_a_result_that_a_report_or_a_panel_contains_is_not_passed_over(server, container):
    whole = container | {"id": "c", "contained": [eye("iop", 38)]}
    assert send(server, whole).inputs["right"]["iop"] == 38
    unowned = container | {"id": "c", "contained": [eye("iop", 38, subject=None)]}
    [card] = cards(server, hook(*NORMAL, unowned))
    assert card["summary"].startswith("Needs review (skipped result")


def test_a_component_can_give_the_side_or_contradict_it(server):
    left = [{"code": concept(LOINC, "20228-3"), "valueCodeableConcept": site("left")}]
    assert send(server, eye("iop", 38, component=left)).refusal == ["conflicting_sides"]
    sideless = eye("iop", 38, component=left) | {"code": concept(LOINC, "56844-4")}
    inputs = send(server, *normal_eye("left", effectiveDateTime=JUNE), sideless).inputs
    assert (inputs["right"]["iop"], inputs["left"]["iop"]) == (14, 38)


def test_the_density_of_the_breast_is_no_newer_density_of_the_mass(server):
    breast = observation({"text": "Breast density"}, valueCodeableConcept=concept(LOCAL, "c"))
    sent = bundle(patient(), mass("birads", "397143007"), mass("shape", "84360004"), breast)
    assert "unmapped_result" not in Reply(server.client, sent, MASS).codes()


def test_an_unmapped_result_alone_raises_no_card(server):
    assert cards(server, hook(unmapped(260, "um", bodySite=site("right eye")))) == []


@pytest.mark.parametrize(
    "value",
    [
        {"valueCodeableConcept": concept(SNOMED, "397145000"), "bodySite": site("left breast")},
        {"valueString": "5", "code": {"text": "BI-RADS"}},
    ],
)
def test_a_newer_unmapped_assessment_flags_a_mass(server, value):
    older = mass("birads", "397141009", effectiveDateTime=JUNE)
    newer = observation(concept(LOCAL, "7002")) | value
    [record] = Reply(server.client, bundle(patient(), older, newer), MASS).records
    assert record["result"]["review"][0]["fields"] == ["birads"]


def dicom(system, code, value, where):
    return observation(concept(system, code), valueCodeableConcept=value, bodySite=site(where))


@pytest.mark.parametrize(
    ("system", "code", "value"),
    [
        (SNOMED, "125112009", "within-limits"),
        (DCM, "111847", "outside-limits"),
        (DCM, "111848", "borderline"),
        (DCM, "111849", "abnormally-high-sensitivity"),
        (DCM, "111850", "general-reduction"),
        (DCM, "111851", "borderline-general-reduction"),
    ],
)
def test_each_hemifield_result_reaches_the_model_as_itself(server, system, code, value):
    result = dicom(DCM, "111855", concept(system, code), "right eye")
    assert send(server, result).inputs["right"]["ght"] == value


GUIDE = "http://hl7.org/fhir/us/breast-radiology/CodeSystem/BiRadsAssessmentCategoriesCS"
FOUR = {"system": SNOMED, "code": "397144001"}


@pytest.mark.parametrize(
    ("assessment", "value"),
    [
        ({"coding": [FOUR | {"display": "4 - a suspicious finding"}]}, 4),
        ({"coding": [FOUR], "text": "BI-RADS 4c"}, "4C"),
        ({"coding": [FOUR | {"display": "4B - Intermediate suspicion"}]}, "4B"),
        ({"coding": [FOUR, {"system": GUIDE, "code": "Category4A"}]}, "4A"),
        ({"coding": [FOUR, {"system": LOCAL, "code": "4C"}]}, "4C"),
        ({"text": "4C"}, "4C"),
    ],
)
def test_a_mass_is_read_from_dicoms_codes_with_its_subcategory(server, assessment, value):
    described = [
        dicom(DCM, "111005", assessment, "left breast"),
        dicom(SNOMED, "107644003", concept(SNOMED, "49608001"), "left breast"),
        dicom(DCM, "111037", concept(SNOMED, "129742005"), "left breast"),
        dicom(DCM, "111035", concept(SNOMED, "129744006"), "left breast"),
    ]
    descriptors = {"shape": "irregular", "margin": "spiculated", "density": "high", "age": AGE}
    reply = Reply(server.client, bundle(patient(), *described), MASS)
    assert reply.inputs == {"left": {"birads": value} | descriptors}


LATERALITY = "http://hl7.org/fhir/us/mcode/StructureDefinition/mcode-laterality-qualifier"
EYE, UNKNOWN = concept(SNOMED, "81745001"), concept(LOCAL, "2")


@pytest.mark.parametrize(
    "where",
    [
        concept(SNOMED, "1290031003"),
        concept(SNOMED, "362503005"),
        concept(SNOMED, "81745001 |Eye| : 272741003 |Laterality| = 7771000 |Left|"),
        EYE | {"extension": [{"url": LATERALITY, "valueCodeableConcept": site("left")}]},
    ],
)
def test_a_right_eye_code_at_a_left_eye_site_is_refused(server, where):
    assert send(server, eye("iop", 38, bodySite=where)).refusal == ["conflicting_sides"]


@pytest.mark.parametrize(
    "resources",
    [
        [eye("iop", 38, bodySite=UNKNOWN)],
        [eye("iop", 38, bodySite={"coding": [{"code": "1290031003"}]})],
        [eye("iop", 38, bodySite={"coding": EYE["coding"] + UNKNOWN["coding"]})],
        [eye("iop", 38, bodySite=concept(SNOMED, "64033007:272741003=24028007"))],
        [eye("iop", 38, **pointing_to("BodyStructure/unsent"))],
        [eye("iop", 38, **pointing_to("BodyStructure/s")), structure("right", location=UNKNOWN)],
        [
            eye("iop", 38, **pointing_to("BodyStructure/s")),
            structure("right", locationQualifier=[UNKNOWN]),
        ],
    ],
)
def test_a_site_that_is_not_known_gives_no_side_and_flags_both(server, resources):
    reply = send(server, *normal_eye("left", effectiveDateTime=JUNE), *resources)
    assert [record["input"]["iop"] for record in reply.records] == [14, 14]
    assert reply.codes("warning") == ["unknown_site"]
    assert [r["result"]["review"][0]["code"] for r in reply.records] == ["skipped_result"] * 2


@pytest.mark.parametrize(
    "resources",
    [
        [eye("iop", 38, bodySite=EYE)],
        [eye("iop", 38, bodySite=concept(SNOMED, "40638003"))],
        [eye("iop", 38, bodySite={"coding": UNKNOWN["coding"] + site("right eye")["coding"]})],
        [
            eye("iop", 38, **pointing_to("BodyStructure/s")),
            structure("right", location=EYE, locationQualifier=[UNKNOWN, site("right")]),
        ],
    ],
)
def test_a_site_that_cannot_contradict_the_code_changes_nothing(server, resources):
    assert send(server, *resources).inputs["right"]["iop"] == 38


@pytest.mark.parametrize(
    ("field", "value", "spellings", "meant"),
    [
        ("iop", 24, ["mmHg", "mm[Hg]", "mm Hg", " MMHG", "millimeters of mercury"], 24),
        ("cct", 531, ["um", "µm", "μm", "Microns"], 531),
        ("cct", 0.531, ["mm"], 531),
        ("md", -3, ["db", "Decibel"], -3),
    ],
)
def test_usual_spellings_of_a_unit_are_read(server, field, value, spellings, meant):
    for spelling in spellings:
        in_words = {"value": value, "unit": spelling}
        for sent in (
            in_words,
            in_words | {"system": LOCAL, "code": "7"},
            quantity(value, spelling),
        ):
            assert send(server, eye(field, 0, valueQuantity=sent)).inputs["right"][field] == meant
