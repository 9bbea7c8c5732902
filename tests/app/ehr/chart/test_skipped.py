"""What could not be used never leaves a reassuring answer standing alone."""

import pytest

from tests.support.ehr import (
    LOINC,
    SNOMED,
    Reply,
    bundle,
    cards,
    concept,
    days_ago,
    eye,
    form,
    hook,
    observation,
    own,
    patient,
    quantity,
    site,
)
from tests.support.r4 import assert_valid

OLDER, THEN, NEWER = days_ago(350), days_ago(330), days_ago(10)
QUADRANTS = {"rnfl_superior": 125, "rnfl_inferior": 130, "rnfl_temporal": 75}
VALUES = {"iop": 15, "md": -0.5, "psd": 1.5} | QUADRANTS
NORMAL = [eye(name, value, effectiveDateTime=THEN) for name, value in VALUES.items()]
MODIFIED = {"modifierExtension": [{"url": "urn:x:y"}]}
ANSWERS = {"body-side": "right", "md": -18}


def unsigned_md(where, **changes):
    value = {"valueQuantity": quantity(-18, "dB"), "bodySite": site(where)}
    return observation(concept(SNOMED, "422859007"), **value | changes)


def sideless_pressure(**changes):
    return observation(concept(SNOMED, "41633001"), valueQuantity=quantity(42, "mm[Hg]"), **changes)


@pytest.mark.parametrize(
    "result",
    [
        eye("iop", 0, valueQuantity=quantity(60, "mm[Hg]", comparator=">")),
        eye("md", 0, valueQuantity=quantity(-30, "dB", comparator="<")),
        unsigned_md("right eye"),
        eye("md", -14, status="preliminary"),
        eye("md", -14, status="preliminary", effectiveDateTime=THEN),
        eye("md", -14, "left", status="preliminary", bodySite={"text": "OD"}),
        eye("md", -14, effectiveDateTime=None),
        eye("md", -14, effectiveDateTime=days_ago(-30)),
        eye("md", -14, subject=None),
        eye("md", -14, **MODIFIED),
        eye("md", -14) | {"code": concept("https://loinc.org", "111632-6")},
        sideless_pressure(bodySite={"text": "Right eye"}),
        eye("rnfl_average", 48),
        own("glaucoma", "rnfl_sit_mean", "right eye", status="preliminary"),
        eye("cct", 450, status="preliminary", effectiveDateTime=OLDER),
        eye("cct", 450, effectiveDateTime=days_ago(900)),
        form(ANSWERS | {"other": 1}, authored=NEWER, status="in-progress"),
        form(ANSWERS | {"body-side": "both"}, authored=NEWER, status="in-progress"),
        form(ANSWERS | {"md": {"valueDecimal": -18} | MODIFIED}, authored=NEWER),
        form({}, authored=NEWER, item=[{"item": form(ANSWERS)["item"]} | MODIFIED]),
        form({"md": -18}, authored=NEWER),
        form(ANSWERS),
    ],
)
def test_a_skipped_result_that_nothing_replaces_leads_the_answer(server, result):
    [card] = cards(server, hook(*NORMAL, result))
    assert card["summary"].startswith("Needs review (skipped result")
    assert card["indicator"] == "warning"
    assert "Skipped: " in card["detail"]
    reply = Reply(server.client, bundle(patient(), *NORMAL, result))
    assert reply.inputs["right"].items() >= VALUES.items()
    [assessment] = reply.assessments
    lead = assessment["note"][0]["text"]
    assert lead.startswith("Needs review (skipped_result)")
    assert assessment["prediction"][0]["rationale"].startswith(lead)
    assert assessment["text"]["div"].split("<p>")[1].startswith("Needs review (skipped_result)")
    assert {"url": "code", "valueCode": "skipped_result"} in [
        extension.get("extension", [None])[0] for extension in assessment["extension"]
    ]


def test_a_flagged_assessment_is_valid_r4(server):
    assert_valid(Reply(server.client, bundle(patient(), *NORMAL, unsigned_md("right eye"))).body)


@pytest.mark.parametrize(
    "result",
    [
        eye("md", -14, status="cancelled"),
        eye("cct", 450, status="entered-in-error"),
        eye("md", -14, status="preliminary", effectiveDateTime=OLDER),
        eye("md", -14, effectiveDateTime=days_ago(900)),
        sideless_pressure(effectiveDateTime=OLDER),
        eye("rnfl_average", 101, effectiveDateTime=THEN),
        own("glaucoma", "rnfl_sit_mean", "right eye", effectiveDateTime=OLDER),
        observation(concept(LOINC, "30525-0"), status="preliminary"),
        observation(concept(LOINC, "8480-6")),
        form(ANSWERS, authored=NEWER, status="entered-in-error"),
        form(ANSWERS, authored=OLDER, status="in-progress"),
    ],
)
def test_a_result_that_is_withdrawn_or_replaced_changes_no_card(server, result):
    [plain], [card] = cards(server, hook(*NORMAL)), cards(server, hook(*NORMAL, result))
    assert (card["summary"], card["indicator"]) == (plain["summary"], plain["indicator"])
    assert card["summary"].startswith("Right eye: estimated probability of glaucoma is ")


def test_quadrants_that_cannot_be_used_are_flagged(server):
    [card] = cards(server, hook(*NORMAL[:-1]))
    assert card["summary"].startswith("Needs review (skipped result")


@pytest.mark.parametrize(
    "left",
    [
        [eye("iop", 38, "left"), eye("rnfl_superior", 45, "left"), unsigned_md("left eye")],
        [eye("iop", 38, "left")],
        [unsigned_md("left eye", status="preliminary")],
        [eye("rnfl_average", 48, "left")],
        [eye("md", -22, "left", effectiveDateTime=days_ago(400))],
    ],
)
def test_a_side_with_too_little_is_shown_beside_the_other(server, left):
    right, unscored = cards(server, hook(*NORMAL, *left))
    assert right["summary"].startswith("Right eye")
    assert unscored["summary"].startswith("Not scored. Left eye")
    assert unscored["indicator"] == "warning"
    assert ("38 mmHg" in unscored["detail"]) == (left[0].get("id") == "iop-left")


@pytest.mark.parametrize(
    ("result", "side"),
    [
        (eye("md", 18, "left"), "Left eye"),
        (unsigned_md("left eye"), "Left eye"),
        (sideless_pressure(), "Side not known"),
    ],
)
def test_a_lone_value_that_is_refused_or_skipped_gets_a_card(server, result, side):
    [card] = cards(server, hook(result, patient=patient(birthDate=None)))
    assert card["summary"].startswith(f"Not scored. {side}")
