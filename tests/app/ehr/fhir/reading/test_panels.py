"""A panel or a report whose results were not sent never leaves a calm answer."""

import pytest

from tests.support.ehr import (
    LOINC,
    Reply,
    bundle,
    cards,
    concept,
    days_ago,
    eye,
    hook,
    normal_eye,
    observation,
    patient,
    site,
)

UNSENT = [{"reference": "Observation/elsewhere"}]


def panel(code=None, **changes):
    usual = {"id": "panel", "hasMember": UNSENT, "effectiveDateTime": days_ago(1)}
    return observation(code or {"text": "Visual field"}, **usual | changes)


def report(**changes):
    return panel(**{"resourceType": "DiagnosticReport", "hasMember": None} | changes)


@pytest.mark.parametrize(
    "listing",
    [
        panel(),
        panel(effectiveDateTime=None),
        panel(concept(LOINC, "0000-0")),
        panel({"text": "Examination"}, bodySite=site("right eye")),
        panel({"text": "Examination"}, hasMember=[{"display": "IOP"}]),
        report(result=UNSENT),
    ],
)
def test_results_that_were_listed_and_not_sent_flag_the_answer(server, listing):
    [card] = cards(server, hook(*normal_eye(), listing))
    assert card["summary"].startswith("Needs review (skipped result")
    assert "were not sent" in card["detail"]
    reply = Reply(server.client, bundle(patient(), *normal_eye(), listing))
    assert "members_not_sent" in reply.codes("warning")


@pytest.mark.parametrize(
    "others",
    [
        [panel(hasMember=[{"reference": "https://ehr.invalid/Observation/md-right/_history/2"}])],
        [
            panel(hasMember=[{"reference": "urn:uuid:1"}]),
            {"fullUrl": "urn:uuid:1", "resource": eye("cct", 540, id=None)},
        ],
        [report(result=[{"reference": "#c"}], contained=[eye("cct", 540, id="c")])],
        [panel({"text": "Vital signs"})],
        [panel(status="entered-in-error")],
        [panel(effectiveDateTime=days_ago(800))],
        [panel(bodySite=site("left eye"))],
    ],
)
def test_a_panel_that_is_whole_or_has_no_bearing_leaves_the_card_calm(server, others):
    assert cards(server, hook(*normal_eye(), *others))[0]["indicator"] == "info"
