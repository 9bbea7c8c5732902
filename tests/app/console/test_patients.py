"""Nothing of one patient, or of an example, reaches another's answer."""

import pytest
from playwright.sync_api import expect

AGE, MD, IOP = "Age", "Mean deviation (MD)", "Intraocular pressure"
PATIENT, REFERENCE = "Patient ID", "Your reference"


def typed(console):
    console.field(AGE).wait_for()
    values = console.page.locator("input, select").evaluate_all("all => all.map(c => c.value)")
    return [value for value in values if value]


@pytest.fixture
def answered(console):
    console.open("glaucoma/case")
    for label, text in {REFERENCE: "A1", AGE: "71", IOP: "26", MD: "-9"}.items():
        console.field(label).press_sequentially(text)
    console.ask()
    return console


@pytest.mark.parametrize("way_back", ["link", "back button", "another site"])
def test_leaving_a_task_forgets_its_case(answered, way_back):
    if way_back == "another site":
        answered.page.goto("about:blank")
    else:
        answered.follow("All tasks")
        expect(answered.page.locator(".tiles")).to_be_visible()
    if way_back == "link":
        answered.follow("Does this eye have glaucoma")
    else:
        answered.page.go_back()
    assert typed(answered) == []
    expect(answered.answer).to_have_count(0)


def test_undo_brings_nothing_back_after_new_patient(answered):
    for key in ("End", "Backspace", "8"):
        answered.field(MD).press(key)
    answered.ask()
    answered.answer.get_by_role("button", name="New patient").click()
    expect(answered.field(PATIENT)).to_be_focused()
    for keys in ["Control+z"] * 8 + ["Control+Shift+z"] * 8:
        answered.page.keyboard.press(keys)
        assert typed(answered) == []


def test_overtyping_an_answered_case_as_another_is_questioned(answered):
    answered.enter({REFERENCE: "B2", AGE: "40"})
    answered.click("Get the answer")
    expect(answered.page.get_by_role("dialog")).to_contain_text(f"for A1:{IOP}; {MD}")
    answered.click("Remove them")
    expect(answered.field(MD)).to_have_value("")
    assert typed(answered) == ["B2", "40"]
    assert len(answered.predictions) == 1


def test_another_age_and_pressure_under_the_same_reference_are_questioned(answered):
    answered.enter({AGE: "40", IOP: "15"})
    answered.click("Get the answer")
    answered.click("Remove them")
    expect(answered.field(MD)).to_have_value("")
    assert typed(answered) == ["40", "15"]


def test_a_case_that_got_no_answer_is_not_taken_for_the_next(console):
    console.open("glaucoma/case")
    console.enter({PATIENT: "MRN-1", AGE: "71", IOP: "26", MD: "-9"})
    console.page.route("**/predict*", lambda route: route.fulfill(status=502), times=1)
    console.click("Get the answer")
    expect(console.page.get_by_role("button", name="Try again")).to_be_visible()
    console.enter({PATIENT: "MRN-2", AGE: "40"})
    console.click("Get the answer")
    console.click("Remove them")
    expect(console.field(MD)).to_have_value("")
    assert typed(console) == ["MRN-2", "40"]


def test_another_visit_does_not_keep_the_last_ones_values(answered):
    answered.enter({PATIENT: "MRN-1"})
    answered.ask()
    answered.enter({"Examined on, if not today": "2025-03-01", IOP: "19"})
    answered.click("Get the answer")
    answered.click("Remove them")
    expect(answered.field(MD)).to_have_value("")
    assert typed(answered) == ["MRN-1", "2025-03-01", "A1", "71", "19"]


def test_the_other_eye_keeps_only_the_patient_and_age(answered):
    answered.enter({PATIENT: "MRN-1"})
    answered.field("Side").select_option("right")
    answered.ask()
    answered.field("Side").select_option("left")
    answered.click("Get the answer")
    answered.click("Remove them")
    expect(answered.field(MD)).to_have_value("")
    assert typed(answered) == ["MRN-1", "left", "A1", "71"]


def test_a_mistyped_reference_can_be_corrected(answered):
    answered.enter({REFERENCE: "A11"})
    answered.click("Get the answer")
    answered.click("They are right for this case")
    expect(answered.answer).to_contain_text("The answer for A11")


def test_an_overtyped_example_is_marked_on_screen_on_paper_and_in_the_trail(console, server):
    console.open("glaucoma/case")
    console.click("Load an example")
    console.enter({AGE: "45", IOP: "15"})
    record = server.client.get(f"/predictions/{console.ask()['id']}").json()
    assert record["example"] is True
    expect(console.answer.get_by_text("not a patient’s answer")).to_be_visible()
    (sheet,) = console.printed()
    assert "Made-up values" in sheet
    assert "Entered" not in sheet


@pytest.mark.parametrize("identifier", [PATIENT, REFERENCE])
def test_naming_a_patient_removes_what_was_made_up(console, identifier):
    console.open("glaucoma/case")
    console.click("Load an example")
    console.enter({AGE: "45", IOP: "15", MD: "-1", identifier: "A1"})
    expect(console.page.get_by_text("This is now a real case")).to_be_visible()
    assert typed(console) == ["A1", "45", "15", "-1"]


def test_an_example_replaces_a_typed_case_only_when_told_to(answered):
    answered.click("Load an example")
    answered.page.keyboard.press("Enter")
    expect(answered.page.get_by_role("dialog")).to_have_count(0)
    assert typed(answered) == ["A1", "71", "26", "-9"]
    answered.click("Load an example")
    answered.click("Replace it")
    expect(answered.field(REFERENCE)).to_have_value("")
