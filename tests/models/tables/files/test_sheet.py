import datetime
import io
import zipfile

import pytest

from models.errors import InputError, MalformedInputError, TooLargeError
from models.tables.files.source import SheetLimits
from models.tables.files.table import open_table
from models.tables.options import ReadOptions
from tests.support.tables import EYES, HEADER, answers, as_csv, as_xlsx, reader_of, scored

TABLE = [HEADER, *EYES]
SHEET = "xl/worksheets/sheet1.xml"


def with_cell(place, value, number_format="General"):
    def edit(book):
        book.active[place] = value
        book.active[place].number_format = number_format

    return as_xlsx(TABLE, edit)


def rewritten(content, changes):
    result = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        parts = {name: source.read(name) for name in source.namelist()}
        for name in parts | changes:
            target.writestr(name, changes.get(name, bytes)(parts.get(name, b"")))
    return result.getvalue()


def test_a_sheet_scores_as_its_csv_does(model):
    assert scored(model, as_xlsx(TABLE)) == scored(model, as_csv(TABLE))


def test_rows_keep_their_numbers_under_a_title_and_between_gaps(model):
    rows = [[], [], ["Eye clinic"], [], HEADER, EYES[0], [], ["x", 500, 20, -1]]
    first, second = scored(model, as_xlsx([[None, *row] for row in rows]))
    assert first["class"] == "glaucoma"
    assert second["error"].startswith("Row 8: Column 'age'")


@pytest.mark.parametrize(
    ("value", "number_format", "cause"),
    [
        ("#DIV/0!", "General", "formula's error"),
        ("=B2/3", "General", "never calculated"),
        (0.24, "0%", "percentage"),
        (0.245, "0.0%", "percentage"),
        (datetime.date(2026, 5, 14), "d-mmm", "date"),
        (True, "General", "plain number"),
    ],
)
def test_a_mangled_cell_is_an_error_and_never_a_gap(model, value, number_format, cause):
    rows = scored(model, with_cell("C2", value, number_format))
    assert cause in rows[0]["error"]
    assert [bool(row["class"]) for row in rows] == [False, True, True]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (42, "00000", "00042"),
        (123456789012345, "General", "123456789012345"),
        (1.25e-12, "General", "1.25e-12"),
        (0.123456789012345, "0.00", "0.123456789012345"),
        (0.07, "0%", "7%"),
        (7, '0"%"', "7"),
        (datetime.date(2026, 5, 14), "dd/mm/yyyy", "2026-05-14"),
        (datetime.datetime.fromisoformat("2026-05-14 09:10"), "m/d/yy h:mm", "2026-05-14 09:10:00"),
    ],
)
def test_a_cell_passes_through_whole(model, value, number_format, shown):
    assert scored(model, with_cell("A2", value, number_format))[0]["id"] == shown


def test_a_cell_merged_down_two_rows_is_in_both(model):
    table = [[None, *row] for row in [[], *TABLE]]
    rows = scored(model, as_xlsx(table, lambda book: book.active.merge_cells("C3:C4")))
    assert [row["age"] for row in rows] == ["66", "66", "72"]


def test_several_sheets_need_a_choice_but_empty_and_hidden_ones_do_not(model):
    def add(state):
        def edit(book):
            book.create_sheet("Blank")
            other = book.create_sheet("Last year")
            other.append(HEADER)
            other.append(EYES[1])
            other.sheet_state = state

        return as_xlsx(TABLE, edit)

    with pytest.raises(InputError, match=r"'Sheet', 'Last year'.*--sheet"):
        scored(model, add("visible"))
    for name in ("last year", "3"):
        assert [row["id"] for row in scored(model, add("visible"), sheet=name)] == ["008"]
    assert len(scored(model, add("hidden"))) == 3


def test_a_workbook_that_would_fill_memory_is_refused():
    limits = SheetLimits(unpacked_bytes=1 << 20)
    padded = rewritten(as_xlsx(TABLE), {SHEET: lambda xml: xml + b" " * (2 << 20)})
    row = b'<row><c t="s"><v>0</v></c></row>'
    repeated = rewritten(
        as_xlsx(TABLE),
        {
            "xl/sharedStrings.xml": lambda _: b"<sst><si><t>%b</t></si></sst>" % (b"x" * 30_000),
            SHEET: lambda xml: xml.replace(b"</sheetData>", row * 100 + b"</sheetData>"),
        },
    )
    for content, cause in (
        (padded, "unpacks"),
        (repeated, "of text"),
        (with_cell("XFD1048576", 1), "spans"),
        (with_cell("AZ1048576", 1), "spans"),
    ):
        with pytest.raises(TooLargeError, match=cause):
            open_table(io.BytesIO(content), ReadOptions(), limits=limits)


def test_formatting_far_from_the_table_is_harmless(model):
    assert len(scored(model, with_cell("XFD1048576", None, "0%"))) == 3


def test_a_damaged_workbook_is_refused(model):
    whole = as_xlsx(TABLE)
    for content in (whole[:500], rewritten(whole, {"xl/workbook.xml": lambda xml: xml[:90]})):
        with pytest.raises(MalformedInputError, match="damaged"):
            scored(model, content)


@pytest.mark.parametrize(
    "changed",
    [
        lambda name, xml: (name.replace("/", "\\"), xml),
        lambda name, xml: (name.removeprefix("xl/"), xml.replace(b"xl/", b"")),
    ],
    ids=["backslashes", "no xl folder"],
)
def test_a_package_may_name_its_parts_as_it_likes(model, changed):
    content, result = with_cell("A2", 42, "00000"), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            target.writestr(*changed(name, source.read(name)))
    assert scored(model, result.getvalue()) == scored(model, content)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_each_format_gives_what_the_spreadsheet_shows(model, office, tmp_path, suffix):
    def edit(book):
        sheet = book.active
        for cells in ("B2:B3", "C2:C3", "D2:E2", "F2:F3", "C4:C5"):
            sheet.merge_cells(cells)
        sheet["B4"].number_format, sheet["F6"].number_format = "00000", "0%"
        sheet.row_dimensions[5].hidden = True
        book.create_sheet("Blank")

    table = [[], ["id", "Age", "Visual field", None, "IOP"], [None, None, "MD", "PSD"]]
    table += [[42, 66, "=-15/2", 8.2, 24], [43, None, -0.25, 1.5, '=""']]
    table += [[44, 50, -1, 2, 0.24], [45, 50, "=1/0", 2, 15]]
    (saved := tmp_path / "eyes.xlsx").write_bytes(as_xlsx([[None, *row] for row in table], edit))
    content = office.convert(saved, suffix).read_bytes()
    rows = scored(model, content)
    plain = "id,age,md,psd,iop\n00042,66,-7.5,8.2,24\n43,66,-0.25,1.5,\n"
    assert (rows[0]["id"], answers(rows[:2])) == ("00042", answers(scored(model, plain)))
    assert "Row 6: Column 'IOP': Is a percentage" in rows[2]["error"]
    assert "formula's error" in rows[3]["error"]
    list(reader := reader_of(model, content))
    assert reader.reading().hidden_rows == 1
