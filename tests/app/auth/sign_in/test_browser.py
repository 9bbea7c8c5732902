"""Signing in, locking and signing out in Chromium, across replicas and behind a path prefix."""

import pytest
from playwright.sync_api import expect

from app.audit.store import open_store
from tests.support.console import Console


@pytest.fixture
def console(browser, site):
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(60_000)
        tab = Console(context.new_page(), site.url)
        yield tab
        assert tab.faults == []


def log_on(console, name):
    console.page.get_by_role("link", name="Sign in").click()
    console.field("User name").fill(name)
    console.click("Log on")


def with_a_case(console, name="ada"):
    console.open("glaucoma/case")
    log_on(console, name)
    expect(console.page.locator("#person")).to_have_text(name)
    console.click("Load an example")
    return console.ask()


def heading(console):
    return console.page.get_by_role("heading", level=1)


def expire_sessions(site):
    with open_store(site.replicas[0].state, None) as store:
        store.database.run("UPDATE audit_state SET expires_us = 0 WHERE topic = 'session'")


def test_one_person_after_another_at_a_shared_computer(console, site):
    answer = with_a_case(console)
    assert console.page.evaluate("document.cookie") == ""
    other_tab = Console(console.page.context.new_page(), site.url)
    other_tab.open("glaucoma/case")
    expect(other_tab.page.locator("#person")).to_have_text("ada")

    console.click("Sign out")
    for tab in (console, other_tab):
        expect(heading(tab)).to_have_text("Signed out")
    assert answer["id"] not in console.page.content()
    console.check_usable()

    log_on(console, "cem")
    expect(console.page.locator("#person")).to_have_text("cem")
    assert console.page.evaluate(f"fetch('predictions/{answer['id']}').then(r => r.status)") == 404


def test_the_page_locks_when_left_alone(console, site):
    console.page.clock.install()
    answer = with_a_case(console)
    console.page.clock.fast_forward("14:00")
    expect(console.answer).to_contain_text(answer["id"])
    console.page.clock.fast_forward("01:05")
    expect(heading(console)).to_have_text("Locked after a time without use")
    assert answer["id"] not in console.page.content()

    expire_sessions(site)
    console.click("Start again")
    log_on(console, "ada")
    expect(console.page.locator("#person")).to_have_text("ada")


def test_a_session_that_has_expired_wipes_the_page(console, site):
    answer = with_a_case(console)
    expire_sessions(site)
    console.click("Second opinions")
    expect(heading(console)).to_have_text("Your session has ended")
    assert answer["id"] not in console.page.content()


def test_a_sign_out_that_was_lost_is_made_up_for(console):
    with_a_case(console)
    console.page.route("**/sign-out", lambda route: route.abort())
    console.click("Sign out")
    expect(console.alert).to_contain_text("You are not signed out yet")
    console.page.unroute("**/sign-out")
    console.page.reload()
    expect(console.page.get_by_role("link", name="Sign in")).to_be_visible()


@pytest.mark.parametrize(
    ("settings", "name", "said"),
    [
        ({}, "porter", "Your account has no access"),
        ({"alter": {"claims": {"aud": "another"}}}, "ada", "The sign-in could not be confirmed"),
        ({"alter": {"claims": {"exp": 1}}}, "ada", "The sign-in could not be confirmed"),
    ],
)
def test_a_refusal_leads_to_another_try(console, site, settings, name, said):
    site.provider.configure(**settings)
    console.open()
    log_on(console, name)
    expect(heading(console)).to_have_text(said)
    site.provider.configure(key="second")
    log_on(console, "bea")
    expect(console.page.locator("#person")).to_have_text("bea")


def test_a_provider_that_is_down(console, site):
    site.provider.configure(down=True)
    console.open()
    console.page.get_by_role("link", name="Sign in").click()
    expect(heading(console)).to_contain_text("sign-in cannot be reached")
    console.check_usable()


def test_a_page_on_a_neighbouring_origin_cannot_use_the_session(console, site):
    with_a_case(console)
    neighbour = console.page.context.new_page()
    for path in ("/predictions/search", "/sign-out"):
        with neighbour.expect_response(site.url + path) as sent:
            neighbour.goto(f"{site.replicas[0].url}/health/live")
            neighbour.set_content(f'<form method="post" action="{site.url}{path}"><button>Go')
            neighbour.get_by_role("button").click()
        assert sent.value.status in (401, 403)
    assert console.page.evaluate("fetch('session').then(r => r.status)") == 200
