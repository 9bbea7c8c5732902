import re
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from models.notice import NOTICE
from tests.support.browser import behind_prefix, chromium
from tests.support.openapi import operations_of
from tests.support.server import serving


def test_each_example_runs_in_swagger_with_a_key_behind_a_prefix(tmp_path, catalog):
    with serving(tmp_path) as server, behind_prefix(server.url) as url, chromium() as browser:
        key, page, requested = server.add_key("browser"), browser.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        page.set_default_timeout(90_000)
        page.goto(f"{url}/docs")
        page.get_by_role("button", name="Authorize").first.click()
        expect(page.get_by_text(NOTICE)).to_have_count(1)
        page.locator(".auth-container input").first.fill(key)
        page.get_by_role("button", name="Apply credentials").first.click()
        page.get_by_role("button", name="Close").first.click()
        page.locator("#operations-Predictions-predict .opblock-summary-control").click()
        for task in (task for task in catalog.tasks.values() if catalog.models[task.name]):
            page.locator(".examples-select select").select_option(task.name)
            expect(page.locator("textarea.body-param__text")).to_contain_text(task.name)
            with page.expect_response(f"{url}/predict") as answer:
                page.get_by_role("button", name="Execute").click()
            assert answer.value.json()["task"] == task.name
    assert [to for to in requested if not to.startswith((url, "data:", "blob:"))] == []


def test_every_route_runs_at_the_press_of_execute(tmp_path):
    with serving(tmp_path) as server, chromium() as browser:
        operations = operations_of(server.client.get("/openapi.json").json())
        page = browser.new_page()
        page.set_default_timeout(90_000)
        page.goto(f"{server.url}/docs")
        for operation in operations.values():
            block = page.locator(f".opblock[id$='-{operation.id}']")
            block.locator(".opblock-summary-control").click()
            expect(block.locator(".responses-table")).to_be_visible(timeout=90_000)
            assert not re.search('additionalProp|": "string"', block.inner_text()), operation.id
            block.get_by_role("button", name="Execute").click()
            live = block.locator(".live-responses-table .response")
            status = live.locator(".response-col_status").inner_text()
            if operation.id == "acknowledge_alarm":  # A new site has none.
                assert "unknown_alarm" in live.inner_text()
            else:
                assert (status, '"errors"' in live.inner_text()) == ("200", False), operation.id
            block.locator(".opblock-summary-control").click()


def test_schemathesis_finds_no_5xx_and_nothing_undocumented(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    with serving(tmp_path) as server:
        command = [Path(sys.executable).with_name("schemathesis"), "run", "--url", server.url]
        command += ["--checks", f"{checks},response_schema_conformance", "--seed", "0"]
        command += ["--max-examples", "25", "--suppress-health-check", "all"]
        command += ["--header", f"X-API-Key: {server.add_key('schemathesis')}"]
        done = subprocess.run(
            [*command, f"{server.url}/openapi.json"], cwd=tmp_path, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout
