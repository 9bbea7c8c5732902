import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import printed
from training.reports.pages import card_page


def words(page):
    """The text of each section, without its plots, which each page draws in its own way."""
    page.locator("svg, .key").evaluate_all("plots => plots.forEach(plot => plot.remove())")
    return [re.sub(r"\s", "", text) for text in page.locator("main section").all_inner_texts()]


@pytest.mark.parametrize("task", ["glaucoma", "breast-recurrence"])
def test_the_console_and_the_printable_card_say_the_same(console, browser, catalog, task):
    model = catalog.model(task, "centroid-cosine")
    console.open(f"{task}/card")
    console.field("Model").select_option(model.name)
    expect(console.page.locator(".running-head")).to_contain_text(model.version)
    roc = console.page.get_by_role("img", name="ROC curve").locator(".main")
    assert len(roc.get_attribute("points").split()) == len(model.card.quality.curves[0].roc)
    with browser.new_page() as printable:
        printable.set_content(card_page(model))
        assert words(console.page) == words(printable) != []


def test_a_printed_card_fits_the_paper_and_has_its_version_on_every_sheet(
    console, browser, catalog
):
    model = catalog.model("glaucoma")
    console.open("glaucoma/card")
    expect(console.page.locator(".plot").first).to_be_visible()
    with browser.new_page() as printable:
        printable.set_content(card_page(model))
        for sheets in (console.printed(), printed(printable)):
            assert len(sheets) > 1
            assert all(model.version in sheet for sheet in sheets)
    console.page.emulate_media(media="print")
    console.page.set_viewport_size({"width": 690, "height": 1000})  # A4, less its margins.
    assert console.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("view", ["card", "file"])
def test_the_chosen_model_is_in_the_address(console, view):
    console.open(f"glaucoma/{view}")
    console.field("Model").select_option("kmeans-tree")
    assert console.page.url.endswith(f"#/glaucoma/{view}/kmeans-tree")
    console.page.reload()
    expect(console.field("Model")).to_have_value("kmeans-tree")


def test_no_other_model_stands_in_for_one_that_has_gone(console):
    console.open("glaucoma/card/gone")
    expect(console.alert).to_contain_text("kmeans-tree")
