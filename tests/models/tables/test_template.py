import pytest

from models.tables.template import template
from tests.support.tables import scored


@pytest.mark.parametrize(("delimiter", "mark"), [("comma", ","), ("semicolon", ";")])
def test_every_column_can_be_filled_in(model, delimiter, mark):
    row = mark.join(["A-1", "66", "24", "-7", "8", "borderline", "531", "70", "61", "55"])
    (result,) = scored(model, template(model.task, delimiter) + row.encode())
    assert (result["class"], result["imputed"], result["error"]) == ("glaucoma", "", "")
