import re

import pytest
from playwright.sync_api import expect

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
