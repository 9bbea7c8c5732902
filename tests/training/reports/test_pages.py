from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe

from models.notice import NOTICE
from models.tasks.task import Task
from tests.support.browser import chromium
from tests.support.data import generated
from tests.support.population import QUICK, TASK, cohort, trained
from training.data.dataset import Origin
from training.local.validation import validate
from training.reports.pages import card_page, validation_page
from training.train import train

PRINTED_WIDTH = 680  # A4 less its margins, in CSS pixels.


@pytest.fixture(scope="module")
def page():
    with chromium() as browser:
        yield browser.new_page()


def shown(page, html):
    page.set_content(html)
    return page.inner_text("body")


def test_a_shipped_card_gives_its_files_own_facts_and_fits_the_paper(page, catalog):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 1000})
    # Each task once, and each method once.
    by_task = {model.task.name: model for model in catalog.all_models()}
    for model in {*by_task.values(), *{own.name: own for own in catalog.all_models()}.values()}:
        task, card, text = model.task, model.card, shown(page, card_page(model))
        quality, cohort = card.quality, card.cohort
        facts = [NOTICE, model.version, task.intended_use, *task.not_for, *task.field_names]
        facts += [cohort.source, cohort.credit, *cohort.faults, *card.warnings]
        facts += [group.name for group in quality.by_age or []]
        facts += [
            "As recorded",
            "50% hidden",
            *(
                f"Without the “{g}” fields"
                for g in task.groups
                if f"without {g}" in [s.name for s in quality.by_missing]
            ),
        ]
        assert [fact for fact in facts if fact not in text] == []
        cells = page.locator("tr", has_text="Of all cases, those given").locator("td")
        assert [" ".join(cell.split()) for cell in cells.all_inner_texts()] == [
            f"{own.value:.1%} {own.low:.1%} to {own.high:.1%}"
            for own in (quality.overall.accuracy, quality.baseline.accuracy)
        ]
        assert page.locator("svg").count() == 3
        assert page.evaluate("document.documentElement.scrollWidth") <= PRINTED_WIDTH


def test_a_weak_models_warnings_come_first_and_what_is_unknown_is_said(page, catalog):
    text = shown(page, card_page(catalog.model("breast-recurrence")))
    assert page.locator("h2").first.inner_text() == "Warnings"
    assert "only 29 patients" in page.locator("section.box").first.inner_text()
    assert "results by age are not assessed" in text


def test_pages_load_nothing_and_are_accessible(page, catalog):
    model, requests = catalog.model("glaucoma"), []
    page.on("request", lambda request: requests.append(request.url))
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1100, "height": 900})
    report = validation_page(model, validate(model, generated(model.task)))
    for html in (card_page(model), report):
        page.set_content(html)
        assert Axe().run(page).response["violations"] == []
    assert requests == []


def test_users_names_stay_text(page):
    classes = ["<b>well</b>", r"$\ill{$ & </svg>", 'very "ill"']
    fields = [
        field.model_copy(update={"label": "<i>x</i>", "unit": "<u>"}) for field in TASK.fields
    ]
    changes = {"title": "</title><i>T", "classes": classes, "fields": fields}
    task = Task.model_validate(TASK.model_dump() | changes)
    data = cohort(120, 1, mix=(0.4, 0.3, 0.3), task=task)
    data = replace(data, origin=Origin("<i>cohort</i>", "{{ 7 * 7 }}"))
    model = train(data, "centroid-euclidean", protocol=QUICK, jobs=1).model
    for html in (card_page(model), validation_page(model, validate(model, data))):
        text = shown(page, html)
        assert all(name in text for name in [*classes, task.title, "<i>cohort</i>"])
        assert page.locator("i, u, h3 b, dd b").count() == 0
        assert page.locator("svg").count() == 9


def test_a_one_class_file_gets_a_report_with_no_curves(page):
    text = shown(page, validation_page(trained(), validate(trained(), cohort(40, 1, mix=[1]))))
    assert "Verdict: too few cases to say" in text
    assert "the curves are not assessed" in text
    assert page.locator("svg").count() == 0


def test_a_card_is_the_same_every_time():
    assert card_page(trained()) == card_page(trained())
