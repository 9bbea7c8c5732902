import pytest

from models.errors import InputError
from tests.support.data import data_file
from tests.support.tables import answers, scored
from training.data.public import PUBLIC

CODED = "4,60,4,5,1,1\n3,45,1,1,4,0\n"


@pytest.mark.parametrize(
    ("task", "rows", "failed"),
    [
        ("breast-cytology", 699, 0),
        ("breast-nuclei", 569, 0),
        ("breast-recurrence", 198, 0),
        ("mammographic-mass", 961, 18),
        ("glaucoma", 499, 5),
    ],
)
def test_a_public_file_is_known_even_after_a_spreadsheet_saved_it(catalog, task, rows, failed):
    text = data_file(PUBLIC[task].name).read_text()
    result = scored(catalog.model(task), text)
    assert (len(result), sum(bool(row["error"]) for row in result)) == (rows, failed)
    saved = text.replace(",", ";").replace("?", "").replace("\n", "\r\n").encode("utf-8-sig")
    assert answers(scored(catalog.model(task), saved)) == answers(result)


def test_a_clinics_number_codes_are_never_taken_for_the_public_ones(catalog):
    model = catalog.model("mammographic-mass")
    with pytest.raises(InputError, match="--published"):
        scored(model, CODED)
    rows = scored(model, f"birads,age,shape,margin,density,label\n{CODED}")
    assert all("Column 'density': Give one of these names" in row["error"] for row in rows)


def test_the_public_codes_when_the_user_vouches_for_them(catalog):
    model = catalog.model("mammographic-mass")
    named = "birads,age,shape,margin,density\n4,60,irregular,spiculated,high\n"
    named += "3,45,round,circumscribed,fat\n"
    assert answers(scored(model, CODED, published=True)) == answers(scored(model, named))


def test_a_layout_without_codes_is_known_by_its_shape(catalog):
    model = catalog.model("breast-cytology")
    (row,) = scored(model, "555,9,9,8,7,6,?,7,8,3,4\n")
    assert (row["id"], row["mitoses"], row["class"]) == ("555", "3", "malignant")
    with pytest.raises(InputError, match="no header"):
        scored(model, "555,9,9,8,7,6,5,7,8,3,1\n")
