from pathlib import Path

import pytest
from playwright.sync_api import expect

from models.tasks.task import Task, load_task
from tests.support.data import generated
from tests.support.models import quick_model
from tests.support.server import eventually, serving

TASK = load_task(Path(__file__).with_name("site.toml"))


def install(task, folder):
    model = quick_model(generated(task), task.default_model)
    (folder / "site.json").write_bytes(model.content)
    return model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    install(TASK, models)
    return models


@pytest.fixture(scope="module")
def server(tmp_path_factory, folder):
    with serving(tmp_path_factory.mktemp("site"), "--models", folder) as running:
        yield running


def test_a_sites_task_works_and_its_text_stays_text(console):
    page = console.page
    markup = page.locator("main :is(img, script, u, [onload])")
    console.open()
    page.get_by_role("link", name=TASK.title).click()
    console.click("Load an example")
    expect(console.field("Site")).to_have_value("arm")
    console.enter({"<u>Width</u>": ""})
    answer = console.ask()
    assert list(answer["imputed"]) == ["constructor", "length"]
    classes = console.answer.locator(".readings tbody th").all_inner_texts()
    assert sorted(map(str.lower, classes)) == sorted(map(str.lower, TASK.classes))
    assert classes[0].lower() == answer["class"].lower()
    expect(page.get_by_text(TASK.fields[0].help)).to_be_visible()
    expect(markup).to_have_count(0)
    console.check_usable()

    console.open("site/card")
    expect(page.get_by_role("img", name="ROC curve: Risk of <i>none</i>")).to_be_visible()
    expect(markup).to_have_count(0)


def test_a_form_is_not_scored_by_a_model_with_other_units(console, server, folder):
    console.ask_example("site")
    model = install(Task.model_validate_json(TASK.model_dump_json().replace("<mm>", "cm")), folder)
    eventually(lambda: model.version in server.client.get("/tasks/site").text)
    console.enter({"Length": "40"})
    console.click("Get the answer")
    expect(console.alert).to_contain_text("This task has changed")
    assert len(console.predictions) == 1


def test_a_field_that_the_model_does_not_use_is_set_apart(console, server, folder):
    model = install(TASK.without(["length"]), folder)
    eventually(lambda: model.version in server.client.get("/tasks/site").text)
    console.open("site/case")
    console.click("Load an example")
    console.page.get_by_role("group", name="Not used by this model").get_by_label("Length").fill(
        "9"
    )
    console.ask()
    expect(console.answer.locator(".review")).to_contain_text("Length")
