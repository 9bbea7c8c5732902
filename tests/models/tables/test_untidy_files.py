"""Files that stand for kinds of misreading, read where they lie."""

from tests.support.data import outside_file
from tests.support.tables import matched, questions, reader_of, scored


def case(name):
    return outside_file("CLINFER_CASES_DIR", f"scoring/{name}").read_bytes()


def test_unread_columns(model):
    asked = questions(model, case("unread-columns.csv"), map=["IOP OD=iop"])
    assert [(q.field, q.fields) for q in asked] == [("Mean Dev", ("md",)), ("Pachymetry", ("cct",))]


def test_both_eyes(model):
    rows = scored(model, case("both-eyes.csv"))
    assert [row["side"] for row in rows] == ["right", "left"] * 2
    assert [row["class"] for row in rows[:2]] == ["healthy", "glaucoma"]


def test_a_header_of_two_rows(model):
    content, told = (
        case("two-row-header.xlsx"),
        ["5=rnfl_superior", "6=rnfl_inferior", "7=rnfl_temporal"],
    )
    columns = matched(model, content, header_row=2, map=told, absent=["all"])
    assert list(columns.values()) == ["Age", "IOP", "RNFL S", "RNFL I", "RNFL T"]
    assert questions(model, content, header_row=2, map=["3=iop"])[0].code == "ambiguous_column"


def test_hidden_rows(model):
    list(reader := reader_of(model, case("hidden-rows.xlsx")))
    assert reader.reading().hidden_rows == 2


def test_another_code_page(model):
    assert questions(model, case("cp1250.csv"))[0].option == "encoding"
    assert scored(model, case("cp1250.csv"), encoding="cp1250")[0]["reference"] == "Łódź-17"


def test_a_devices_average(model):
    assert "device's average" in questions(model, case("device-average.csv"))[0].message


def test_r_headings(catalog):
    columns = matched(catalog.model("breast-cytology"), case("r-headings.csv"))
    assert (len(columns), columns["cell_size_uniformity"]) == (9, "Cell.size")
