from playwright.sync_api import expect

from tests.support.browser import behind_prefix
from tests.support.server import clinfer, eventually, serving


def give_key(console, key):
    console.field("Access key").fill(key)
    console.click("Continue")


def test_keys_behind_a_prefix_and_nothing_left_in_the_browser(console, tmp_path):
    page = console.page
    with serving(tmp_path) as server, behind_prefix(server.url) as url:
        key, spare = server.add_key("clinic"), server.add_key("spare")
        console.open(url=url)
        console.click("Cancel")
        expect(console.alert).to_contain_text("A key is needed")
        console.click("Try again")
        give_key(console, "wrong")
        expect(console.alert).to_contain_text("That key was not accepted")
        console.check_usable()
        give_key(console, f" {key} ")
        expect(page.get_by_text("Choose a clinical question")).to_be_visible()
        console.ask_example("glaucoma", url)

        clinfer("keys", "revoke", "clinic", "--state", server.state)
        eventually(lambda: server.client.get("/tasks", headers={"x-api-key": key}).is_error)
        console.enter({"Age": "61.875"})
        console.click("Get the answer")
        give_key(console, spare)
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
        give_key(console, spare)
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


def test_the_policy_is_strict_and_enforced(console, server):
    policy = server.client.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    console.open()
    written = "() => { try { document.body.innerHTML = '<b>x</b>' } catch (e) { return e.name } }"
    assert console.page.evaluate(written) == "TypeError"
    eventually(lambda: console.page.title() and console.faults)
    assert "TrustedHTML" in console.faults.pop()
