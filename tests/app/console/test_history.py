from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from app.limits import SEARCH_PAGE
from tests.support.server import serving

EYE = {"age": 70, "iop": 27, "md": -14, "ght": "ONL"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("history")) as running:
        cases = [
            {"patient": "MANY", "reference": f"visit {number}", "features": EYE}
            for number in range(SEARCH_PAGE + 1)
        ]
        running.client.post("/predict/batch", json={"task": "glaucoma", "cases": cases})
        yield running


def find(console, **filters):
    console.enter(filters)
    with console.page.expect_response("**/predictions/search"):
        console.click("Find")
    expect(console.page.get_by_text("Searching")).to_have_count(0)
    return console.page.locator(".records li")


def test_a_case_is_found_opened_as_answered_and_printed(console):
    console.open("glaucoma/case")
    console.enter({"Patient ID": " MRN-5\u200b", "Your reference": "A5", "Age": "64"})
    console.enter({"Mean deviation (MD)": "-3", "Examined on, if not today": "2026-03-31"})
    console.field("Side").select_option("left")
    answer = console.ask()
    shown = console.answer.locator(".verdict, .review, .chance, .pushes").all_inner_texts()

    console.follow("History")
    console.field("Reference").wait_for()
    assert find(console, **{"Patient ID": "MRN-5"}).count() == 1
    console.click("MRN-5, left side, reference A5")
    expect(console.answer).to_contain_text(answer["id"])
    assert console.answer.locator(".verdict, .review, .chance, .pushes").all_inner_texts() == shown
    expect(console.answer.get_by_text("−3 dB")).to_be_visible()
    (sheet,) = console.printed()
    assert all(fact in sheet for fact in ("MRN-5, left side", "31 Mar 2026", answer["id"]))
    assert len(console.predictions) == 1
    assert not any("MRN" in url for url in [console.page.url, *(r.url for r in console.requests)])


def test_answers_come_in_pages_and_one_sent_by_a_program_opens(console):
    console.open("-/history")
    entries = find(console, **{"Patient ID": "MANY"})
    assert entries.count() == SEARCH_PAGE
    console.click("Show older ones")
    console.click("reference visit 0")
    expect(console.answer).to_contain_text("Outside")
    console.click("Back to the list")
    expect(entries.last.get_by_role("button")).to_be_focused()


def test_days_are_the_users_own_and_include_the_last(console, server):
    body = {"reference": "visit 3"}
    (record,) = server.client.post("/predictions/search", json=body).json()["results"]
    day = datetime.fromisoformat(record["time"]).astimezone(ZoneInfo("Europe/Berlin")).date()
    console.open("-/history")
    days = {"Answered from": str(day), "Up to and including": str(day)}
    assert find(console, Reference="visit 3", **days).count() == 1
    assert find(console, **dict.fromkeys(days, str(day + timedelta(days=1)))).count() == 0
    expect(console.page.get_by_text("No answer matches")).to_be_visible()


@pytest.mark.parametrize("task", ["glaucoma", "removed"])
def test_an_answer_of_a_model_that_has_gone_still_opens(console, task):
    def as_if_older(route):
        record = route.fetch().json()
        record["input"]["old_field"] = 3
        route.fulfill(json=record | {"task": task, "model_version": "000000000000"})

    console.page.route("**/predictions/*-*", as_if_older)
    console.open("-/history")
    find(console, Reference="visit 1").get_by_role("button").click()
    expect(console.answer).to_contain_text("no longer served")
    expect(console.answer).to_contain_text("old_field")


@pytest.mark.parametrize("width", [1366, 390])
def test_it_is_accessible_and_fits_the_window(console, width):
    console.page.set_viewport_size({"width": width, "height": 800})
    console.open("-/history")
    entries = find(console, Reference="visit 2")
    console.check_usable()
    entries.get_by_role("button").click()
    expect(console.answer).to_be_visible()
    console.check_usable()


def test_an_outcome_is_recorded_corrected_and_withdrawn(console, server):
    def stored():
        return server.client.get(f"/predictions/{record_id}").json()["outcome"]

    console.open("-/history")
    find(console, Reference="visit 4").get_by_role("button").click()
    record_id = console.answer.locator(".record dd").first.inner_text()
    shown = console.page.locator(".opened [role=status]").first
    console.field("Confirmed diagnosis").select_option("healthy")
    console.enter({"Confirmed on, if not today": "2999-01-01"})
    console.click("Record the outcome")
    expect(console.alert).to_contain_text("up to today")
    console.enter({"Confirmed on, if not today": ""})
    console.click("Record the outcome")
    expect(shown).to_contain_text("Healthy, as of")
    console.field("Confirmed diagnosis").select_option("glaucoma")
    console.click("Correct the outcome")
    expect(shown).to_contain_text("Glaucoma, as of")
    assert stored()["label"] == "glaucoma"
    assert "Outcome Glaucoma" in console.printed()[0]

    console.click("Withdraw")
    console.click("Withdraw it")
    expect(shown).to_have_text("None is recorded.")
    assert stored() is None


def test_a_key_with_no_rights_is_offered_only_what_it_may_do(console, tmp_path):
    with serving(tmp_path) as server:
        server.client.post("/predict", json={"task": "glaucoma", "features": EYE})
        key = server.add_key("clinic")
        console.open("glaucoma/case", server.url)
        console.give_key(key)
        console.enter({"Patient ID": "MINE", "Age": "60", "Mean deviation (MD)": "-3"})
        console.ask()
        expect(console.page.locator(".tabs a")).to_have_count(3)
        console.follow("History")
        assert find(console).count() == 1
        console.click("MINE")
        expect(console.page.get_by_text("None is recorded")).to_be_visible()
        expect(console.field("Confirmed diagnosis")).to_have_count(0)


def test_a_follow_up_needs_its_months_and_is_extended(console, server):
    features = server.client.get("/tasks/breast-prognosis").json()["example"]
    case = {"task": "breast-prognosis", "reference": "followed", "features": features}
    record_id = server.client.post("/predict", json=case).json()["id"]
    console.open("-/history")
    find(console, Reference="followed").get_by_role("button").click()
    shown = console.page.locator(".opened [role=status]").first
    months = "Months to the first event, or followed without one"
    expect(console.field(months)).to_have_attribute("required", "")
    for label, followed, button in (("event_free", "0", "Record"), ("event", "30.5", "Update")):
        console.field("At the last follow-up").select_option(label)
        console.enter({months: followed})
        console.click(f"{button} the outcome")
        expect(shown).to_contain_text(f"at {followed} months")
    outcome = server.client.get(f"/predictions/{record_id}").json()["outcome"]
    assert (outcome["label"], outcome["months"]) == ("event", 30.5)
    console.check_usable()
