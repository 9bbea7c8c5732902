import csv
import io
import re

import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from app.limits import MAX_UPLOAD_BYTES
from tests.support.console import Console
from tests.support.server import serving

CLINIC = b"""reference;age;iop;md;psd;ght;Ward
A1;60;15;-1,0;1,5;normal;North
A2;70;27;-14,5;11;ONL;North
A3;50;190;-2;2;normal;South
"""


def figures(console):
    return console.page.locator(".figures dd")


def test_a_file_gives_a_summary_what_was_read_and_a_download_in_its_own_dialect(console):
    page = console.page
    console.open("glaucoma/file")
    console.upload(CLINIC)
    expect(figures(console)).to_have_text(["3", "2", "1", "1"])
    expect(page.locator(".part:has(td.numeric) tbody tr")).to_have_text(["Healthy11", "Glaucoma10"])
    expect(page.locator(".failures tbody tr")).to_contain_text(
        "4A3Intraocular pressure: Must be from 0 to 90 mmHg"
    )
    expect(page.locator(".reading-of")).to_contain_text("Mean deviation (MD)md")
    expect(page.locator(".facts")).to_contain_text("Not readWardHidden rowsNone")
    expect(page.locator(".caution", has_text="no column")).to_contain_text("Central corneal")
    expect(page.locator(".standing")).to_contain_text("Not ruled out")
    saved = console.download("Download the results")
    assert saved.suggested_filename == "clinic-scored.csv"
    rows = list(csv.DictReader(io.StringIO(saved.path().read_text("utf-8-sig")), delimiter=";"))
    assert [row["class"] for row in rows] == ["healthy", "glaucoma", ""]
    assert rows[0]["probability_glaucoma"].startswith("0,")

    console.field("Model").select_option("kmeans-tree")
    expect(figures(console)).to_have_count(0)
    console.click("Score this file")
    expect(page.get_by_text("scored by kmeans-tree")).to_be_visible()


def test_the_template_can_be_filled_in_and_dropped(console):
    console.open("mammographic-mass/file")
    template = console.download("blank template").path().read_text(encoding="utf-8-sig")
    dragged = console.page.evaluate_handle(
        """text => {
            const dragged = new DataTransfer();
            dragged.items.add(new File([text], "<b>mine</b>.csv"));
            return dragged;
        }""",
        template + "A1,5,70,irregular,spiculated,high\n" + "A2,9,70,,,\n" * 120,
    )
    console.page.dispatch_event(".drop", "drop", {"dataTransfer": dragged})
    console.click("Score this file")
    expect(figures(console).last).to_have_text("120")
    expect(console.page.get_by_text("<b>mine</b>.csv, scored by")).to_be_visible()
    expect(console.page.locator(".failures tbody tr")).to_have_count(100)
    expect(console.page.get_by_text("These are the first 100")).to_be_visible()


def test_in_a_german_browser_a_workbook_and_the_template_come_with_semicolons(browser, server):
    workbook, content = Workbook(), io.BytesIO()
    workbook.active.append(["iop", "md"])
    workbook.active.append([25, -9.5])
    workbook.save(content)
    with browser.new_page(locale="de-DE") as page:
        console = Console(page, server.url)
        console.open("glaucoma/file")
        assert "reference;" in console.download("blank template").path().read_text("utf-8")
        console.upload(content.getvalue(), "eyes.xlsx")
        assert "25;-9,5;glaucoma;" in console.download("the results").path().read_text("utf-8")


def test_progress_has_a_count_and_cancel_stops_the_work(console, tmp_path):
    # Cancel is pressed from inside the page, as the first count appears.
    cancel_at_first_count = """() => new Promise((resolve) => {
        new MutationObserver(() => {
            const tally = document.querySelector("progress + .note")?.textContent;
            if (!tally) return;
            resolve(tally);
            document.querySelector("progress ~ button").click();
        }).observe(document.body, { subtree: true, childList: true });
    })"""
    with serving(tmp_path) as server:
        console.open("glaucoma/file", server.url)
        console.upload(b"reference,iop,md\n" + b"early,25,-9\n" * 79_999 + b"last,25,-9\n")
        assert console.page.evaluate(cancel_at_first_count).endswith(" of 80,000 cases")
        # The service reads one file at a time, so by now the scoring has ended.
        expect(console.page.get_by_text("Ready", exact=True)).to_be_visible()
        search = server.client.post("/predictions/search", json={"reference": "last"})
        assert search.json()["results"] == []
    expect(console.page.get_by_text("Cancelled")).to_be_visible()


def test_scoring_that_is_cut_short_gives_no_results(console):
    cut = {"content_type": "application/x-ndjson", "body": '{"done":1,"total":3}\n{"result":{"r'}
    console.page.route("**/predict/file?*", lambda route: route.fulfill(**cut))
    console.open("glaucoma/file")
    console.upload(CLINIC)
    expect(console.alert).to_contain_text("cut short")


@pytest.mark.parametrize(
    ("content", "named"), [(b"%PDF-1.7\n\xe2\xe3", "PDF"), (b"\x89PNG\r\n\x1a\n\0\0", "picture")]
)
def test_what_is_not_a_spreadsheet_is_told_so(console, content, named):
    console.open("glaucoma/file")
    console.choose(content)
    expect(console.alert).to_contain_text(re.compile(f"{named}.*not a spreadsheet"))
    expect(console.page.get_by_role("button", name="Score this file")).to_have_count(0)


def test_a_file_that_is_too_large_or_has_changed_says_so(console, tmp_path):
    path = tmp_path / "huge.csv"
    path.write_bytes(b"1" * (MAX_UPLOAD_BYTES + 1))
    console.open("glaucoma/file")
    console.page.set_input_files(".drop [type=file]", path)
    expect(console.alert).to_contain_text("too large")
    path.unlink()
    console.click("Try again")
    expect(console.alert).to_contain_text("Choose it again")
