"""An override holds for one clinician, patient and side, until the values or the model change."""

import json
from uuid import uuid4

import pytest

from tests.support.ehr import cards, days_ago, eye, field_test, hook, patient, quantity
from tests.support.server import serving

GLAUCOMA = "/cds-services/glaucoma"
BOTH_EYES = [*field_test(), *field_test("left")]


def opening(user, *observations, patient_id="p1"):
    subject = {"subject": {"reference": f"Patient/{patient_id}"}}
    request = hook(*(it | subject for it in observations), patient=patient(id=patient_id))
    return request | {"context": {"userId": user, "patientId": patient_id}}


def respond(server, card, outcome="overridden"):
    item = {"card": card["uuid"], "outcome": outcome, "outcomeTimestamp": "2026-12-01T10:00:00Z"}
    receipt = server.client.post(f"{GLAUCOMA}/feedback", json={"feedback": [item]})
    assert receipt.json() == {"stored": 1, "unmatched": []}


def sides(shown):
    return ["left" if "Left eye" in card["summary"] else "right" for card in shown]


@pytest.fixture
def user():
    return f"Practitioner/{uuid4()}"


def test_it_hides_that_card_and_no_other(server, user):
    right, left = cards(server, opening(user, *BOTH_EYES))
    assert right["source"]["topic"]["code"] != left["source"]["topic"]["code"]
    respond(server, right)
    respond(server, left, "accepted")
    [again] = cards(server, opening(user, *BOTH_EYES[::-1]))
    assert again["source"]["topic"] == left["source"]["topic"]
    assert len(cards(server, opening(f"{user}2", *BOTH_EYES))) == 2
    assert len(cards(server, opening(user, *BOTH_EYES, patient_id="p2"))) == 2


@pytest.mark.parametrize(
    ("news", "is_shown"),
    [
        (eye("iop", 31), True),
        (eye("md", -7.6, effectiveDateTime=days_ago(1)), True),
        (eye("md", -7.5, effectiveDateTime=days_ago(1)), True),
        (eye("iop", 40, status="preliminary", effectiveDateTime=days_ago(1)), True),
        (eye("md", 0, valueQuantity=quantity(3, "V"), effectiveDateTime=days_ago(1)), True),
        (eye("md", -3, effectiveDateTime=days_ago(100)), False),
        (eye("iop", 40, status="entered-in-error"), False),
        (eye("md", -20, "left"), False),
    ],
)
def test_only_news_of_that_side_brings_it_back(server, user, news, is_shown):
    chart = [*field_test(), eye("iop", 22, status="preliminary", effectiveDateTime=days_ago(30))]
    respond(server, *cards(server, opening(user, *chart)))
    assert ("right" in sides(cards(server, opening(user, *chart, news)))) == is_shown


def test_a_card_that_was_not_scored_can_be_overridden_too(server, user):
    unusable = eye("md", 18)
    [card] = cards(server, opening(user, unusable))
    assert card["summary"].startswith("Not scored")
    respond(server, card)
    assert cards(server, opening(user, unusable)) == []
    assert len(cards(server, opening(user, eye("md", 19)))) == 1


def test_with_no_clinician_named_nothing_is_hidden(server):
    respond(server, *cards(server, opening(None, *field_test())))
    assert len(cards(server, opening(None, *field_test()))) == 1


def test_it_holds_across_replicas_and_restarts_and_goes_with_the_patient(tmp_path, place, user):
    request = opening(user, *field_test(), eye("md", 18, "left"))
    where = ["--state", place.state, *(["--audit", place.url] if place.url else [])]

    def exported(kind):
        lines = place.run("audit", "export", "--kind", kind).stdout.splitlines()
        return [json.loads(line) for line in lines]

    with serving(tmp_path, *where) as one, serving(tmp_path, *where) as other:
        for card in cards(one, request):
            respond(other, card)
        assert cards(one, request) == cards(other, request) == []
    assert len(exported("prediction")) == 1
    assert [(it["user"], it["patient"]) for it in exported("feedback")] == [
        (user, "Patient/p1")
    ] * 2
    with serving(tmp_path, *where, "--default-model", "glaucoma=centroid-cosine") as changed:
        assert sides(cards(changed, request)) == ["right", "left"]
    with serving(tmp_path, *where) as restarted:
        assert cards(restarted, request) == []
        assert place.run("audit", "erase", "--patient", "Patient/p1", "--yes").exit_code == 0
        assert exported("feedback") == exported("unscored_card") == []
        assert len(cards(restarted, request)) == 2
