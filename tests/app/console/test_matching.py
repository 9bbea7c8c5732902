import io
import re

import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from tests.support.server import clinfer

EXPORT = b"""Patient No,Age,Tension,MD,GHT,Height
0042,60,15,-0.5,fine,<1
0043,71,28,-12.5,bad,<1
0044,66,>30,-2.5,fine,<1
"""
BOTH_EYES = b"""Patient No,Age,Reading OD,IOP OS,MD OD,MD OS
0042,60,15,31,-0.5,-14.2
0043,61,16,17,-0.7,-1.2
"""


@pytest.fixture(autouse=True)
def on_the_file_view(console):
    console.open("glaucoma/file")


def pick(console, label, value):
    with console.page.expect_response("**/preview?*"):
        console.field(label).select_option(value)
    expect(status(console)).not_to_contain_text("Reading")


def status(console):
    return console.page.locator(".submit [role=status]")


def counts_once_scored(console):
    console.click("Score this file")
    console.page.locator(".figures").wait_for()
    cases, _, _, failed = console.page.locator(".figures dd").all_inner_texts()
    return int(cases), int(failed)


def match_export(console):
    console.choose(EXPORT)
    pick(console, "Field for Tension", "iop")
    pick(console, "Meaning of “fine” in Glaucoma hemifield test", "within-limits")
    pick(console, "Meaning of “bad” in Glaucoma hemifield test", "outside-limits")
    console.field("Meaning of “>30” in Intraocular pressure").select_option(label="A number…")
    console.page.keyboard.type("30,5")


def test_nothing_is_scored_while_a_column_could_be_a_field(console):
    console.choose(EXPORT)
    row = console.page.locator(".matches li", has=console.field("Field for Tension"))
    expect(row).to_contain_text("15 · 28 · >30")
    expect(row.locator(".question")).to_contain_text("Intraocular pressure")
    assert not re.search("--|_", console.page.locator(".result").inner_text())
    expect(console.field("Field for MD")).to_have_value("md")
    expect(console.field("Field for Patient No")).to_have_value("patient")
    console.click("Score this file")
    expect(console.field("Field for Tension")).to_be_focused()
    assert not any("/predict/file?" in sent.url for sent in console.requests)

    console.click("The file has none of these")
    expect(status(console)).to_contain_text("Ready")
    expect(console.field("Field for Tension")).to_have_value("")


def test_columns_and_words_are_matched_and_survive_choosing_the_file_again(console):
    match_export(console)
    assert counts_once_scored(console) == (3, 0)
    console.choose(EXPORT + b"0045,50,12,0,fine,<1\n")
    expect(console.field("Number for “>30” in Intraocular pressure")).to_have_value("30.5")
    assert counts_once_scored(console) == (4, 0)

    console.choose(EXPORT, "other.csv")
    expect(status(console)).to_contain_text("to settle first")
    console.click("Use the choices made for clinic.csv")
    expect(status(console)).to_have_text("Ready")


def test_a_profile_is_saved_for_the_command_and_loaded_again(console, tmp_path):
    match_export(console)
    console.page.keyboard.press("Tab")
    profile = console.download("Save these choices").path()
    (tmp_path / "in.csv").write_bytes(EXPORT)
    out = tmp_path / "out.csv"
    ran = clinfer("score", "glaucoma", tmp_path / "in.csv", "--profile", profile, "--out", out)
    assert ran.returncode == 0, ran.stderr

    console.page.reload()
    console.choose(b"map = [", "broken.toml", "Load a profile")
    expect(console.alert).to_contain_text("broken.toml was not loaded")
    console.choose(profile.read_bytes(), "ours.toml", "Load a profile")
    expect(console.page.get_by_text("Files are read with ours.toml")).to_be_visible()
    console.choose(EXPORT, "june.csv")
    assert counts_once_scored(console) == (3, 0)

    console.choose(EXPORT.replace(b"Tension", b"IOP"), "july.csv")
    console.click("Undo: “Tension” is Intraocular pressure")
    expect(status(console)).to_have_text("Ready")


def test_matching_one_eyes_column_keeps_the_other_eye(console):
    console.choose(BOTH_EYES)
    pick(console, "Field for Reading OD", "iop")
    expect(console.field("Side of Reading OD")).to_have_value("right")
    assert counts_once_scored(console) == (4, 0)


def test_a_sheet_and_an_encoding_are_asked_for(console):
    workbook, content = Workbook(), io.BytesIO()
    for sheet in (workbook.active, workbook.create_sheet("June")):
        sheet.append(["iop", "md"])
        sheet.append([25, -9])
    workbook.save(content)
    console.choose(content.getvalue(), "eyes.xlsx")
    pick(console, "Sheet", "June")
    assert counts_once_scored(console) == (1, 0)

    console.choose("reference;iop;md\nŁódź-17;24;-7,5\n".encode("cp1250"))
    pick(console, "Encoding", "cp1250")
    expect(console.page.locator(".matches")).to_contain_text("Łódź-17")
