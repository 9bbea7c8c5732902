import pytest
from playwright.sync_api import expect

from tests.support.browser import behind_prefix
from tests.support.server import clinfer, eventually, serving


def test_keys_behind_a_prefix_and_nothing_left_in_the_browser(console, tmp_path):
    page = console.page
    with serving(tmp_path) as server, behind_prefix(server.url) as url:
        key, spare = server.add_key("clinic"), server.add_key("spare")
        console.open(url=url)
        console.click("Cancel")
        expect(console.alert).to_contain_text("A key is needed")
        console.click("Try again")
        console.give_key("wrong")
        expect(console.alert).to_contain_text("That key was not accepted")
        console.check_usable()
        console.give_key(f" {key} ")
        expect(page.get_by_text("Choose a clinical question")).to_be_visible()
        console.ask_example("glaucoma", url)

        clinfer("keys", "revoke", "clinic", "--state", server.state)
        eventually(lambda: server.client.get("/tasks", headers={"x-api-key": key}).is_error)
        console.enter({"Age": "61.875"})
        console.click("Get the answer")
        console.give_key(spare)
        expect(console.answer).to_be_visible()
        assert console.predictions[-1]["features"]["age"] == "61.875"

        page.get_by_role("link", name="A file of cases").click()
        assert "iop" in console.download("blank template").path().read_text()
        console.upload(b"iop,md\n25,-9\n")
        expect(page.locator(".figures")).to_be_visible()

        addresses = [page.url, *(sent.url for sent in console.requests)]
        assert all(address.startswith(f"{url}/") for address in addresses)
        assert not any(secret in "".join(addresses) for secret in (key, spare, "61.875"))
        assert page.context.storage_state(indexed_db=True) == {"cookies": [], "origins": []}
        assert page.evaluate("[sessionStorage.length, history.state]") == [0, None]

        console.click("Lock")
        console.click("Start again")
        console.give_key(spare)
        page.get_by_role("link", name="One case").click()
        expect(console.field("Age")).to_have_value("")


def test_a_stopped_service_is_reported_and_the_case_is_kept(console, tmp_path):
    with serving(tmp_path) as server:
        console.ask_example("glaucoma", server.url)
    console.click("Second opinions")
    expect(console.alert).to_contain_text("No answer from centroid-cosine")
    console.enter({"Age": "70"})
    console.click("Get the answer")
    expect(console.alert).to_contain_text("The service cannot be reached")
    with serving(tmp_path, "--port", server.port):
        console.click("Try again")
        expect(console.answer).to_be_visible()
    assert console.predictions[-1]["features"]["age"] == "70"


def test_a_proxys_own_error_page_is_reported(console):
    console.page.route("**/tasks", lambda route: route.fulfill(status=502, body="<h1>Oops</h1>"))
    console.open()
    expect(console.alert).to_contain_text("The service cannot be reached")


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize("path", ["predict", "tasks/glaucoma/template*"])
def test_a_proxys_sign_in_page_is_named(console, status, path):
    page = {"status": status, "content_type": "text/html", "body": "<form>Sign in</form>"}
    console.page.route(f"**/{path}", lambda route: route.fulfill(**page))
    console.open("glaucoma/case" if path == "predict" else "glaucoma/file")
    console.click("Get the answer" if path == "predict" else "blank template")
    expect(console.alert).to_contain_text("sign-in page")


@pytest.mark.parametrize("key_prompt", ["open", "cancelled"])
def test_lock_is_in_reach_when_the_key_is_revoked(console, tmp_path, key_prompt):
    with serving(tmp_path) as server:
        key = server.add_key("clinic")
        console.open("glaucoma/case", server.url)
        console.give_key(key)
        console.enter({"Patient ID": "MRN-77"})
        clinfer("keys", "revoke", "clinic", "--state", server.state)
        eventually(lambda: server.client.get("/tasks", headers={"x-api-key": key}).is_error)
        console.click("Get the answer")
        expect(console.field("Access key")).to_be_focused()
        if key_prompt == "cancelled":
            console.page.keyboard.press("Escape")
            expect(console.alert).to_contain_text("A key is needed")
        console.click("Lock")
        expect(console.page.locator("input, dialog")).to_have_count(0)
        console.check_usable()


def test_lock_wipes_the_page_while_the_service_hangs(console):
    console.ask_example("glaucoma")
    console.page.route("**/*", lambda route: None)
    with console.page.expect_request("**/tasks/**"):
        console.click("Second opinions")
    with console.page.expect_event("requestfailed"):
        console.click("Lock")
    assert console.page.locator("input, .answer").count() == 0
    expect(console.page.get_by_role("heading", name="Locked")).to_be_focused()


def test_the_policy_is_strict_and_enforced(console, server):
    policy = server.client.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    console.open()
    written = "() => { try { document.body.innerHTML = '<b>x</b>' } catch (e) { return e.name } }"
    assert console.page.evaluate(written) == "TypeError"
    eventually(lambda: console.page.title() and console.faults)
    assert "TrustedHTML" in console.faults.pop()
