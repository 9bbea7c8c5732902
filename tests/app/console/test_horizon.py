"""A task with a horizon shows a risk, and no class."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.tables import as_csv


def headline(console):
    return console.answer.locator(".verdict")


@pytest.mark.parametrize(
    ("task", "horizon"), [("breast-prognosis", "5 years"), ("breast-recurrence", "2 years")]
)
def test_the_risk_leads_on_the_screen_and_on_one_printed_page(console, catalog, task, horizon):
    answer = console.ask_example(task)
    risk = answer["probabilities"][catalog.task(task).classes[1]]
    expect(headline(console)).to_have_text(f"{risk:.0%} risk by {horizon}")
    (page,) = console.printed()
    assert f"{risk:.0%} risk by {horizon}" in page
    assert not re.search(r"Leans|Threshold|undefined|NaN", console.page.inner_text("main"))


def test_the_cohorts_age_is_said_and_treatment_is_never_shown_as_an_effect(console):
    console.ask_example("breast-prognosis")
    for text in ("treated in 1978-93", "must not guide treatment"):
        expect(console.answer).to_contain_text(text)
    expect(console.answer.locator(".pushes")).to_contain_text("Positive lymph nodes")
    expect(console.answer.locator(".pushes")).not_to_contain_text("Endocrine")
    console.check_usable()

    console.field("Endocrine therapy").select_option("")
    console.field("Grade").fill("1")
    assert console.ask()["explanation"]["measure_next"] is None
    expect(headline(console)).to_contain_text("Uncertain")
    expect(console.answer.locator(".review")).to_contain_text("Grade")


def test_second_opinions_compare_risks(console):
    console.ask_example("breast-recurrence")
    console.ask_others()
    expect(console.page.get_by_text("The models put the risk at")).to_be_visible()


def test_a_files_sizes_get_their_unit_by_a_click(console):
    console.open("breast-prognosis/file")
    console.choose(as_csv([["age", "size", "nodes"], [50, 18, 0], [61, 34, 5]]).encode())
    console.click("They are in mm")
    console.click("Score this file")
    expect(console.page.get_by_text("Read each case’s risk, and not its class")).to_be_visible()
    expect(console.page.get_by_text("got no answer")).to_have_count(0)
