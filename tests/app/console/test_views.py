import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("width", [1366, 768])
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
    console.open("glaucoma/file")
    console.upload(b"iop,md\n25,-9\n25,9\n")
    page.get_by_text("How to read this file").click()
    check(".failures")
    console.open("glaucoma/card")
    check(".plot")
