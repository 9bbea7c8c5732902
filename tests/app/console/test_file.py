import csv
import io

from openpyxl import Workbook
from playwright.sync_api import expect

from app.limits import MAX_UPLOAD_BYTES

CLINIC = b"""error,age,iop,md,psd,ght
"a ""quoted"",\nnote",60,15,-1,1.5,normal
,70,27,-14,11,ONL
,50,190,-2,2,normal
"""


def figures(console):
    return console.page.locator(".figures dd")


def test_a_file_gives_a_summary_its_failed_rows_and_a_download(console):
    console.open("glaucoma/file")
    console.upload(CLINIC)
    expect(figures(console)).to_have_text(["3", "2", "1", "1"])
    page = console.page
    expect(page.locator(".part:has(td.numeric) tbody tr")).to_have_text(["Glaucoma01", "Healthy10"])
    expect(page.locator(".failures tbody tr")).to_contain_text("Must be from 0 to 90 mmHg")
    expect(page.locator(".callout", has_text="no column")).to_contain_text("Central corneal")
    saved = console.download("Download the results")
    assert saved.suggested_filename == "clinic-scored.csv"
    with saved.path().open(encoding="utf-8-sig", newline="") as file:
        assert [row["class"] for row in csv.DictReader(file)] == ["healthy", "glaucoma", ""]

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
    expect(figures(console).last).to_have_text("120")
    expect(console.page.get_by_text("<b>mine</b>.csv, scored by")).to_be_visible()
    expect(console.page.locator(".failures tbody tr")).to_have_count(100)
    expect(console.page.get_by_text("These are the first 100")).to_be_visible()


def test_a_refusal_can_be_settled_on_the_page_for_that_file_only(console):
    workbook, content = Workbook(), io.BytesIO()
    for sheet in (workbook.active, workbook.create_sheet("June")):
        sheet.append(["iop", "md"])
        sheet.append([25, -9])
    workbook.save(content)
    console.open("glaucoma/file")
    console.upload(content.getvalue(), "eyes.xlsx")
    expect(console.alert).to_contain_text("Choose one with “Sheet”")
    console.enter({"Sheet": "June"})
    console.click("Try again")
    expect(figures(console).first).to_have_text("1")
    console.upload(CLINIC)
    expect(figures(console).first).to_have_text("3")
    expect(console.field("Sheet")).to_have_value("")


def test_progress_is_shown_and_can_be_cancelled(console):
    console.page.route("**/predict/file?*", lambda route: None)
    console.open("glaucoma/file")
    with console.page.expect_request("**/predict/file?*"):
        console.upload(CLINIC)
    expect(console.page.get_by_role("progressbar")).to_be_visible()
    with console.page.expect_event("requestfailed"):
        console.click("Cancel")
    expect(console.page.get_by_role("button", name="Score this file")).to_be_visible()


def test_a_file_that_is_too_large_or_has_changed_says_so(console, tmp_path):
    path = tmp_path / "huge.csv"
    path.write_bytes(b"1" * (MAX_UPLOAD_BYTES + 1))
    console.open("glaucoma/file")
    console.page.set_input_files("[type=file]", path)
    expect(console.alert).to_contain_text("too large")
    path.unlink()
    console.click("Try again")
    expect(console.alert).to_contain_text("Choose it again")
