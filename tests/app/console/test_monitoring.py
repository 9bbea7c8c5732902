import pytest
from playwright.sync_api import expect

from models.monitoring.fields import BASELINE_CASES
from models.tasks.field import as_features
from tests.support.data import generated
from tests.support.server import serving

CASES = BASELINE_CASES + 100


@pytest.fixture(scope="module")
def server(tmp_path_factory, catalog):
    """A site whose pressures stopped being sent after its baseline."""
    task, cases = catalog.task("glaucoma"), []
    for number, row in enumerate(generated(task, rows=CASES).values.tolist()):
        features = as_features(task.fields, row)
        if number >= BASELINE_CASES:
            features.pop("iop", None)
        groups = {"clinic": ["north", "south"][number % 2]}
        cases.append({"patient": f"P{number}", "groups": groups, "features": features})
    with serving(tmp_path_factory.mktemp("monitoring")) as running:
        running.client.post("/predict/batch", json={"task": task.name, "cases": cases})
        yield running


def figure(console, name):
    return console.page.locator(".figures > div", has_text=name).locator("dd > span").first


def test_an_alarm_is_shown_and_acknowledged(console, server):
    console.open("glaucoma/monitoring")
    expect(figure(console, "Cases")).to_have_text(str(CASES))
    for width in (390, 1366):
        console.page.set_viewport_size({"width": width, "height": 900})
        console.check_usable()
    assert [sheet for sheet in console.printed() if "Monitoring report" not in sheet] == []
    button = console.page.get_by_role("button", name="Acknowledge: Intraocular pressure")
    button.click()
    expect(console.page.locator(".report")).to_contain_text("by local")
    expect(button).to_have_count(0)
    alarms = server.client.get("/tasks/glaucoma/monitoring").json()["alarms"]
    assert [alarm["field"] for alarm in alarms if alarm["acknowledged"]] == ["iop"]


def test_the_report_is_for_the_period_and_group_that_were_chosen(console):
    console.open("glaucoma/monitoring")
    console.field("By group").select_option("clinic")
    console.click("Show the report")
    expect(console.page.get_by_role("rowheader", name="north").first).to_be_visible()
    console.enter({"Cases from": "2020-03-01", "Up to and including": "2020-03-31"})
    console.click("Show the report")
    expect(figure(console, "Cases")).to_have_text("0")
    expect(console.page.locator(".running-head")).to_contain_text("before 2020-04-01")
