import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("width", [1366, 768, 390])
def test_every_state_is_accessible_and_fits_the_window(console, width):
    page = console.page
    page.set_viewport_size({"width": width, "height": 1024})

    def check(selector):
        expect(page.locator(selector).first).to_be_visible()
        console.check_usable()

    console.open()
    check(".task")
    console.open("glaucoma-staging/case")
    check("pre")
    console.open("glaucoma/case")
    console.enter({"Age": "old", "Mean deviation (MD)": "-2"})
    console.click("Get the answer")
    check("[aria-invalid]")
    console.enter({"Age": "60"})
    console.ask()
    expect(page.get_by_text("Needs review")).to_be_in_viewport()
    console.ask_others()
    check(".opinion")
    console.click("Load an example")
    check("dialog")
    console.click("Keep my case")
    console.open("glaucoma/file")
    console.choose(b"Tension,md,psd,ght\n25,-9,4,bad\n25,-2,2,normal\n")
    page.get_by_text("How the file is laid out").click()
    check(".question")
    console.field("Field for Tension").select_option("iop")
    console.click("Score this file")
    check(".failures")
    console.open("glaucoma/card")
    check(".plot")


def test_on_a_phone_waiting_and_failure_are_in_view(console):
    page, held = console.page, []
    page.set_viewport_size({"width": 390, "height": 700})
    page.route("**/predict", lambda route: held.append(route))
    console.open("glaucoma/case")
    console.click("Load an example")
    with page.expect_request("**/predict"):
        console.click("Get the answer")
    expect(page.get_by_text("Working it out")).to_be_in_viewport(ratio=1)
    page.evaluate("scrollTo(0, 0)")
    held[0].abort()
    expect(console.alert).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("width", [1366, 768, 390])
def test_nothing_covers_a_fields_error(console, width):
    console.page.set_viewport_size({"width": width, "height": 600})
    console.open("glaucoma/case")
    console.enter({"Age": "200", "Mean deviation (MD)": "7"})
    console.click("Get the answer")
    is_on_top = """error => {
        const { left, bottom } = error.getBoundingClientRect();
        return document.elementFromPoint(left + 9, bottom - 2) === error;
    }"""
    errors = console.page.locator(".error:not(:empty)")
    assert errors.first.evaluate(is_on_top)
    console.field("Mean deviation (MD)").focus()
    assert errors.last.evaluate(is_on_top)
