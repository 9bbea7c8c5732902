"""Two masses in one breast are never merged, and neither hides the other."""

import pytest

from tests.support.ehr import (
    Reply,
    bundle,
    cards,
    days_ago,
    eye,
    hook,
    mass,
    patient,
    pointing_to,
    structure,
)

TASK = "mammographic-mass"
SUSPECT = {"birads": "397145000", "shape": "49608001", "margin": "129742005"}
BLAND = {"birads": "397141009", "shape": "84360004", "margin": "129738007"}
EARLIER, FIRST, SECOND = days_ago(90), f"{days_ago(9)}T10:00:00Z", f"{days_ago(9)}T10:02:00Z"
STRUCTURES = [structure("right", id="mass1"), structure("right", id="mass2")]
ONE, TWO = pointing_to("BodyStructure/mass1"), pointing_to("BodyStructure/mass2")


def described(values, when, side="right", **changes):
    return [mass(f, code, side, effectiveDateTime=when, **changes) for f, code in values.items()]


def holding(description):
    return pointing_to("#s") | {"contained": [structure("right", description=description)]}


def send(server, observations):
    return Reply(server.client, bundle(patient(), *STRUCTURES, *observations), TASK)


@pytest.mark.parametrize(
    "observations",
    [
        described(SUSPECT, FIRST, bodySite=ONE) + described(BLAND, SECOND, bodySite=TWO),
        described(SUSPECT, EARLIER, **ONE) + described(BLAND, SECOND, **TWO),
        described(SUSPECT, FIRST, **ONE)[:1] + described(BLAND, FIRST, **TWO)[1:],
        described(SUSPECT, EARLIER, status="preliminary", **ONE) + described(BLAND, FIRST, **TWO),
        described(SUSPECT, EARLIER, **holding("Upper")) + described(BLAND, FIRST, **holding("Low")),
        described(SUSPECT, EARLIER, **pointing_to("BodyStructure/unsent"))
        + described(BLAND, FIRST, **TWO),
        described(SUSPECT, FIRST) + described(BLAND, SECOND),
        described(SUSPECT, FIRST) + described(BLAND, SECOND) + described(BLAND, days_ago(1)),
    ],
)
def test_two_masses_in_one_breast_are_refused(server, observations):
    assert send(server, observations).refusal == ["several_lesions"]
    request = hook(*observations, bodyStructures=bundle(*STRUCTURES))
    [card] = cards(server, request, f"/cds-services/{TASK}")
    assert card["summary"].startswith("Not scored. Right breast")


@pytest.mark.parametrize(
    "observations",
    [
        described(BLAND, EARLIER, **ONE) + described(SUSPECT, FIRST, **ONE),
        described(SUSPECT, FIRST, **holding("Upper")) + described(SUSPECT, SECOND),
        described(BLAND, SECOND, status="entered-in-error", **TWO)
        + described(SUSPECT, FIRST, **ONE),
        described(BLAND, SECOND, "left", **pointing_to("BodyStructure/other"))
        + described(SUSPECT, FIRST, **ONE),
    ],
)
def test_one_mass_in_a_breast_is_scored(server, observations):
    assert send(server, observations).inputs["right"]["birads"] == 5


def test_a_skipped_result_from_earlier_that_day_may_be_another_mass(server):
    reply = send(server, described(SUSPECT, FIRST, status="preliminary") + described(BLAND, SECOND))
    assert reply.assessments[0]["note"][0]["text"].startswith("Needs review (skipped_result)")


@pytest.mark.parametrize(
    ("observations", "is_flagged"),
    [
        (described(SUSPECT, EARLIER) + described(BLAND, FIRST), True),
        (described(BLAND, EARLIER)[:1] + described(BLAND, FIRST)[1:], True),
        (described(SUSPECT, EARLIER, **ONE) + described(BLAND, FIRST), True),
        (described(BLAND, EARLIER) + described(BLAND, FIRST), False),
        (described(SUSPECT, EARLIER, **ONE) + described(BLAND, FIRST, **ONE), False),
    ],
)
def test_a_changed_description_may_be_of_another_mass(server, observations, is_flagged):
    [record] = send(server, observations).records
    messages = [flag["message"] for flag in record["result"]["review"]]
    assert any("another lesion" in message for message in messages) == is_flagged


def test_an_eye_may_have_several_structures(server):
    sent = bundle(patient(), *STRUCTURES, eye("md", -3, **ONE), eye("iop", 20, **TWO))
    assert Reply(server.client, sent).inputs["right"].keys() == {"md", "iop", "age"}
