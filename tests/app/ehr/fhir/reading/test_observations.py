import pytest

from tests.support.ehr import (
    AGE,
    LOINC,
    SNOMED,
    Reply,
    bundle,
    concept,
    days_ago,
    eye,
    field_test,
    form,
    mass,
    observation,
    own,
    patient,
    pointing_to,
    quantity,
    site,
    structure,
    without_nones,
)

FIELD_TEST = {"md": -7.5, "psd": 8.2, "age": AGE}
QUADRANTS = {"rnfl_superior": 80, "rnfl_inferior": 70, "rnfl_temporal": 54}
LEFT_IN_WORDS = ["Left eye", "LEFT_EYE", "OS", " os", "O.S.", "LE", "L", "L eye", "Lt. cornea"]
LOCAL_LEFT = {"system": "urn:x:local", "code": "2", "display": "Left eye"}
RIGHT_EYE = site("right eye")["coding"][0] | {"display": "Right eye"}


@pytest.fixture
def send(server):
    """A right eye that can be scored, with more resources."""
    return lambda *more, **query: Reply(
        server.client, bundle(patient(), *field_test(), *more), **query
    )


def pressure(value=31.7, **changes):
    """Under the SNOMED code, which names no side."""
    usual = {"id": "iop", "valueQuantity": quantity(value, "mm[Hg]")}
    return observation(concept(SNOMED, "41633001"), **usual | changes)


def test_each_eye_is_scored_alone(send):
    assert send(eye("iop", 24), eye("iop", 15, "left"), eye("md", -0.5, "left")).inputs == {
        "right": FIELD_TEST | {"iop": 24},
        "left": {"iop": 15, "md": -0.5, "age": AGE},
    }


def test_an_eye_with_too_little_is_reported_and_the_other_is_scored(send):
    reply = send(eye("iop", 15, "left"))
    assert reply.inputs == {"right": FIELD_TEST}
    assert reply.codes("warning") == ["too_few_features"]
    assert "left eye is not scored" in str(reply.assessments[0]["note"])


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"status": "preliminary"}, "status"),
        ({"status": "entered-in-error"}, "status"),
        ({"status": None}, "status"),
        ({"valueQuantity": quantity(31.7, "mm[Hg]", comparator="<")}, "comparator"),
        ({"dataAbsentReason": {"text": "error"}}, "no_value"),
        ({"valueQuantity": None}, "no_value"),
        ({"valueQuantity": {"code": "mm[Hg]"}}, "no_value"),
        ({"valueQuantity": None, "valueDecimal": 31.7}, "no_value"),
        ({"valueQuantity": None, "valueRange": {"low": quantity(31.7, "mm[Hg]")}}, "no_value"),
        ({"valueQuantity": None, "valueString": " "}, "no_value"),
        ({"valueQuantity": None, "valueCodeableConcept": {}}, "no_value"),
        ({"modifierExtension": [{"url": "urn:x:target", "valueBoolean": True}]}, "modified"),
        ({"implicitRules": "urn:x:rules"}, "modified"),
        ({"focus": [{"reference": "RelatedPerson/mother"}]}, "focus"),
        ({"subject": None}, "no_subject"),
        ({"subject": {"reference": "Device/phantom"}}, "no_subject"),
        ({"effectiveDateTime": None, "issued": days_ago(1) + "T00:00:00Z"}, "no_date"),
        ({"effectiveDateTime": "01/02/2026"}, "no_date"),
        ({"effectiveDateTime": days_ago(367)}, "too_old"),
        ({"effectiveDateTime": days_ago(-3)}, "too_new"),
        ({"code": concept(SNOMED, "41633001")}, "no_side"),
        ({"code": concept(SNOMED, "41633001"), "bodySite": {"text": "Right eye"}}, "no_side"),
        ({"code": concept("https://loinc.org", "79892-6")}, "near_miss"),
        ({"code": concept(LOINC, "8480-6")}, "unmapped_code"),
    ],
)
def test_what_is_skipped_is_named_with_its_reason_and_not_its_value(send, changes, reason):
    reply = send(without_nones(**eye("iop", 31.7) | changes))
    assert reply.inputs == {"right": FIELD_TEST}
    [issue] = reply.issues
    assert reply.codes() == [reason]
    assert issue["expression"] == ["Bundle.entry[3].resource"]
    assert "Observation/iop-right" in issue["diagnostics"]
    assert "31.7" not in str(issue)


@pytest.mark.parametrize("status", ["amended", "corrected"])
def test_a_revised_result_is_used(send, status):
    assert send(eye("iop", 24, status=status)).inputs["right"]["iop"] == 24


@pytest.mark.parametrize("order", [1, -1])
def test_the_newest_valid_value_is_used(send, order):
    repeats = [
        eye("iop", 40, effectiveDateTime=days_ago(1), status="cancelled"),
        eye("iop", 24, effectiveDateTime=days_ago(5)),
        eye("iop", 18, effectiveDateTime=days_ago(50)),
        eye("iop", 0, effectiveDateTime=days_ago(60), valueQuantity=quantity(1, "furlong")),
    ]
    reply = send(*repeats[::order])
    assert reply.inputs["right"]["iop"] == 24
    assert {"status", "superseded", "different_days"} == set(reply.codes())


def test_times_are_compared_across_zones(send):
    later = eye("iop", 24, effectiveDateTime=f"{days_ago(6)}T23:00:00-05:00")
    earlier = eye("iop", 18, effectiveDateTime=None, effectiveInstant=f"{days_ago(5)}T01:00:00Z")
    assert send(later, earlier).inputs["right"]["iop"] == 24


@pytest.mark.parametrize("rival", [days_ago(40), days_ago(40) + "T09:00:00Z", days_ago(40)[:7]])
def test_values_that_differ_and_cannot_be_ordered_are_refused(send, rival):
    first = eye("iop", 31.7, effectiveDateTime=days_ago(40))
    reply = send(first, eye("iop", 18.3, id="again", effectiveDateTime=rival))
    assert reply.refusal == ["tied_values"]
    assert "Observation/again" in reply.response.text
    assert "31.7" not in reply.response.text
    assert "18.3" not in reply.response.text


def test_tied_values_that_agree_are_one_value(send):
    in_mm = eye("cct", 0, id="mm", valueQuantity=quantity(0.531, "mm", unit="µm"))
    assert send(eye("cct", 531), in_mm).inputs["right"]["cct"] == 531


def test_pressure_in_kilopascals_is_converted(send):
    inputs = send(eye("iop", 0, valueQuantity=quantity(3.2, "kPa"))).inputs
    assert inputs["right"]["iop"] == pytest.approx(24.002, abs=1e-3)


@pytest.mark.parametrize(
    "value",
    [
        {"valueQuantity": quantity(24, "cm[H2O]", unit="mmHg")},
        {"valueQuantity": quantity(24, "um")},
        {"valueQuantity": quantity(24, "mm[Hg]", system=SNOMED)},
        {"valueQuantity": {"value": 24, "unit": "mm H2O"}},
        {"valueQuantity": {"value": 24}},
        {"valueQuantity": None, "valueInteger": 24},
        {"valueQuantity": None, "valueString": "24"},
    ],
)
def test_an_unknown_unit_is_refused_and_no_older_value_stands_in(send, value):
    older = eye("iop", 12, effectiveDateTime=days_ago(90))
    assert send(eye("iop", 0, **value), older).refusal == ["unknown_unit"]


def test_validation_applies_unchanged_and_names_the_resource(send):
    reply = send(eye("md", 12.34, "left"), eye("psd", 3, "left"))
    assert reply.refusal == ["out_of_range"]
    assert "Observation/md-left" in reply.response.text
    assert "loss is negative" in reply.response.text
    assert "12.34" not in reply.response.text


@pytest.mark.parametrize(
    "resources",
    [
        [pressure(bodySite=site("right eye"))],
        [pressure(bodySite=site("right"))],
        [pressure(bodySite=concept(SNOMED, "81745001:272741003=24028007"))],
        [pressure(bodySite=pointing_to("BodyStructure/s")), structure("right")],
        [pressure(**pointing_to("BodyStructure/s")), structure("right")],
        [pressure(bodySite=pointing_to("#s"), contained=[structure("right")])],
        [
            pressure(bodySite=pointing_to("urn:uuid:7")),
            {"fullUrl": "urn:uuid:7", "resource": structure("right")},
        ],
    ],
)
def test_ways_to_name_a_side(send, resources):
    assert send(*resources).inputs == {"right": FIELD_TEST | {"iop": 31.7}}


@pytest.mark.parametrize("others", [[], [structure("right", active=False)]])
def test_a_structure_that_is_absent_or_inactive_names_no_side(send, others):
    reply = send(pressure(bodySite=pointing_to("BodyStructure/s")), *others)
    assert (reply.inputs, reply.codes()) == ({"right": FIELD_TEST}, ["no_side"])


@pytest.mark.parametrize(
    "resources",
    [
        [eye("iop", 24, bodySite=site("left eye"))],
        [eye("iop", 24, bodySite=site("right breast"))],
        *([eye("iop", 24, bodySite={"text": text})] for text in LEFT_IN_WORDS),
        [eye("iop", 24, "left", bodySite={"text": "OD"})],
        [eye("iop", 24, bodySite={"coding": [LOCAL_LEFT]})],
        [eye("iop", 24, bodySite=concept("urn:x:local", "OS"))],
        [eye("iop", 24) | {"code": {"coding": [*eye("iop", 24)["code"]["coding"], LOCAL_LEFT]}}],
        [eye("iop", 24) | {"code": eye("iop", 24)["code"] | {"text": "IOP_OS"}}],
        [pressure(bodySite={"coding": [RIGHT_EYE], "text": "OS"})],
        [eye("iop", 24, **pointing_to("BodyStructure/s")), structure("right", description="LE")],
        [observation({"text": "Tonometry OS"}, component=[eye("iop", 24)])],
        [
            form(
                {"body-side": {"valueCoding": RIGHT_EYE | {"display": "Left"}}},
                authored=days_ago(1),
            )
        ],
        [eye("iop", 24, bodySite=pointing_to("BodyStructure/s")), structure("left")],
        [pressure(bodySite={"coding": site("left")["coding"] + site("right")["coding"]})],
    ],
)
def test_conflicting_sides_are_refused(send, resources):
    assert send(*resources).refusal == ["conflicting_sides"]


@pytest.mark.parametrize(
    "text", ["OD", "Right eye", "OU", "Left and right", "OD/OS", "cleft", "DOSE", "near os nasale"]
)
def test_text_that_does_not_contradict_the_side_is_no_conflict(send, text):
    assert send(eye("iop", 24, bodySite={"text": text})).inputs["right"]["iop"] == 24


def test_components_have_their_own_code_side_and_value(send):
    parts = [
        eye("iop", 24),
        eye("iop", 15, "left"),
        eye("md", -1, "left"),
        eye("cct", 500, modifierExtension=[{"url": "urn:x:y"}]),
    ]
    keys = ("code", "valueQuantity", "modifierExtension")
    components = [{key: part[key] for key in keys if key in part} for part in parts]
    reply = send(observation(concept(LOINC, "28629-4"), component=components))
    assert reply.inputs == {
        "right": FIELD_TEST | {"iop": 24},
        "left": {"iop": 15, "md": -1, "age": AGE},
    }
    assert [i["expression"] for i in reply.issues] == [["Bundle.entry[3].resource.component[3]"]]


def test_mean_deviation_under_a_code_with_no_stated_sign_is_skipped(server):
    md = pressure(bodySite=site("right eye"), valueQuantity=quantity(3.1, "dB"))
    sent = bundle(patient(), eye("psd", 8.2), md | {"code": concept(SNOMED, "422859007")})
    reply = Reply(server.client, sent)
    assert (reply.inputs, reply.codes()) == ({"right": {"psd": 8.2, "age": AGE}}, ["sign_unknown"])


def test_the_devices_average_is_never_the_mean_of_three_quadrants(send):
    reply = send(eye("rnfl_average", 90))
    assert (reply.inputs, reply.codes()) == ({"right": FIELD_TEST}, ["other_field"])
    both = own("glaucoma", "rnfl_sit_mean", "right eye", valueQuantity=quantity(90, "um"))
    both["code"]["coding"] += eye("rnfl_average", 90)["code"]["coding"]
    assert send(both).refusal == ["conflicting_codes"]


def test_quadrants_are_used_only_all_together(send):
    quadrants = [eye(name, value) for name, value in QUADRANTS.items()]
    assert send(*quadrants).inputs == {"right": FIELD_TEST | QUADRANTS}
    reply = send(*quadrants[:2])
    assert (reply.inputs, set(reply.codes())) == ({"right": FIELD_TEST}, {"incomplete_parts"})


def test_the_newer_of_a_mean_and_its_quadrants_is_used(send):
    def reply(days):
        mean = own("glaucoma", "rnfl_sit_mean", "right eye", valueQuantity=quantity(60, "um"))
        quadrants = [eye(name, value) for name, value in QUADRANTS.items()]
        return send(mean | {"effectiveDateTime": days_ago(days)}, *quadrants)

    assert reply(5).inputs["right"] == FIELD_TEST | {"rnfl_sit_mean": 60}
    assert reply(20).inputs["right"] == FIELD_TEST | QUADRANTS
    assert reply(10).refusal == ["conflicting_fields"]


@pytest.mark.parametrize(("day", "age"), [("2020-06-14", 59), ("2020-06-15", 60)])
def test_age_is_at_the_examination(server, day, age):
    sent = bundle(patient(birthDate="1960-06-15"), eye("md", -3, effectiveDateTime=day))
    assert Reply(server.client, sent, as_of="2021-01-01").inputs["right"]["age"] == age
    assert Reply(server.client, sent).codes("warning") == ["too_old", "too_few_features"]


def test_a_stated_age_stands_in_for_a_birth_date_and_must_not_contradict_one(server, send):
    def age(months):
        return observation(concept(LOINC, "30525-0"), valueQuantity=quantity(months, "mo"))

    sent = bundle(patient(birthDate=None), *field_test(), age(600))
    assert Reply(server.client, sent).inputs["right"]["age"] == 50
    assert send(age(AGE * 12 + 5)).inputs["right"]["age"] == AGE
    assert send(age(600)).refusal == ["conflicting_age"]


def test_a_mass_is_read_from_snomed_values_and_from_names(server):
    birads = own("mammographic-mass", "birads", "right breast", valueString="4B")
    left = [mass("birads", "397145000"), mass("margin", "129741003"), mass("density", "129745007")]
    assert Reply(server.client, bundle(patient(), birads, *left), "mammographic-mass").inputs == {
        "right": {"birads": "4B", "age": AGE},
        "left": {"birads": 5, "margin": "ill-defined", "density": "iso", "age": AGE},
    }


@pytest.mark.parametrize(
    ("field", "code", "fault"),
    [
        ("birads", "397138000", "out_of_range"),
        ("birads", "4", "unknown_code"),
        ("shape", "129742005", "unknown_code"),
    ],
)
def test_a_value_that_is_not_on_the_fields_scale_is_refused(server, field, code, fault):
    sent = bundle(patient(), mass("margin", "129742005"), mass(field, code))
    assert Reply(server.client, sent, "mammographic-mass").refusal == [fault]


def test_a_form_adds_what_has_no_standard_code(send):
    answers = {"body-side": "right", "ght": "ONL"}
    assert send(form(answers, authored=days_ago(10))).inputs["right"]["ght"] == "outside-limits"
    assert send(form(answers, authored=days_ago(400))).codes() == ["too_old"]
    assert send(form({"ght": "ONL"}, authored=days_ago(10))).codes() == ["no_side"]
    assert send(form({"x": 1}, questionnaire="urn:x:other")).codes() == ["other_form"]


@pytest.mark.parametrize(
    "stranger",
    [
        patient(id="p2"),
        patient(birthDate="1999-01-01"),
        eye("iop", 24, subject={"reference": "Patient/p2"}, status="cancelled"),
        eye("iop", 24, subject={"reference": "urn:uuid:2"}),
        eye("iop", 24, subject={"identifier": {"system": "urn:x:mrn", "value": "2"}}),
        structure("left", patient={"reference": "Patient/p2"}),
        form({"md": -1}, subject={"reference": "Patient/p2"}),
        {"resourceType": "Condition", "subject": {"reference": "Patient/p2"}},
    ],
)
def test_mixed_patients_are_refused(send, stranger):
    assert send(stranger).refusal == ["mixed_patients"]


def test_one_id_on_two_servers_is_two_patients(send):
    here, there = (
        eye("iop", 24, subject={"reference": f"https://{host}.invalid/Patient/p1"}) for host in "ab"
    )
    assert send(here).status == 200
    assert send(here, there).refusal == ["mixed_patients"]


@pytest.mark.parametrize(
    "subject",
    [
        {"reference": "urn:uuid:1"},
        {"reference": "Patient/p1/_history/3"},
        {"identifier": {"system": "urn:x:mrn", "value": "1"}},
    ],
)
def test_ways_to_name_the_patient(server, subject):
    known = patient(identifier=[{"system": "urn:x:mrn", "value": "1"}])
    sent = bundle({"fullUrl": "urn:uuid:1", "resource": known}, eye("md", -3, subject=subject))
    [assessment] = Reply(server.client, sent).assessments
    assert assessment["subject"] == {"reference": "Patient/p1"}


def test_a_bundle_that_is_not_the_whole_current_record_is_refused(server, send):
    failed = {"resourceType": "Bundle", "entry": [{"response": {"status": "403 Forbidden"}}]}
    assert send(failed).refusal == ["not_fetched"]
    assert send(bundle(eye("iop", 24), total=9)).refusal == ["not_fetched"]
    assert send(bundle(type="history")).refusal == ["history_bundle"]
    assert send(bundle(eye("iop", 24), total=1)).inputs["right"]["iop"] == 24


@pytest.mark.parametrize("kind", ["OBSERVATION", "Observation ", "observation", None])
def test_a_misspelt_resource_type_is_refused_and_not_passed_over(send, kind):
    assert send(eye("iop", 24, resourceType=kind)).refusal == ["wrong_shape"]


def test_a_misshapen_element_is_refused_and_not_passed_over(send):
    reply = send(eye("iop", 24, bodySite=[site("left eye")]))
    assert reply.refusal == ["wrong_shape"]
    assert reply.issues[0]["expression"] == ["Bundle.entry[3].resource.bodySite"]
