import pytest

from models.tasks.field import Field


def category(**categories):
    return Field(name="treated", label="Treated", categories=categories)


@pytest.mark.parametrize(
    ("field", "no", "yes"),
    [
        (category(false=[], true=[]), "false", "true"),
        (category(TRUE=[], FALSE=[]), "FALSE", "TRUE"),
        (category(yes=[], unsure=[], no=[]), "no", "yes"),
        (category(absent=["no"], present=["yes"]), "absent", "present"),
    ],
)
def test_a_json_boolean_is_the_category_that_says_so(field, no, yes):
    assert [field.shown(field.parse(sent)) for sent in (False, True)] == [no, yes]


@pytest.mark.parametrize("sent", [False, True])
def test_a_boolean_is_refused_by_any_other_field(sent):
    number = Field(name="nodes", label="Nodes", min=0, max=9, spellings={"no": 0, "yes": 1})
    assert number.parse(sent).code == "not_a_number"
    for field in (category(no=[], mild=[], severe=[]), category(**{"0": [], "1": []})):
        assert field.parse(sent).code == "unknown_category"


def test_a_number_is_not_taken_for_the_band_that_has_its_digits():
    nodes = Field(name="nodes", label="Nodes", categories={"0": [], "1-3": [], "4-9": []})
    assert {nodes.parse(sent) for sent in ("1-3", "1 - 3", "1\u20133", "1_3")} == {1}
    assert [nodes.parse(sent).code for sent in (13, "49")] == ["unknown_category"] * 2
