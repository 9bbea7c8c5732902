import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.tables.plan import Purpose
from tests.support.tables import answers, as_csv, questions, reader_of, scored

BOTH = "Age,IOP OD,IOP OS,MD OD,MD OS\n60,15,31,-0.5,-14.2\n"


def eyes(model, content, **options):
    """Each case's side, age, IOP and MD."""
    (cases,) = reader_of(model, content, Purpose.UPLOAD, **options)
    sides = [whose.side for whose in cases.subjects.identities]
    return dict(zip(sides, cases.checked.values[:, :3].tolist(), strict=True))


EXPECTED = {"right": [60, 15, -0.5], "left": [60, 31, -14.2]}
FORMS = [
    "{0} {1}",
    "{1} {0}",
    "{0}_{1}",
    "{0} ({1})",
    "{0} - {1}",
    "{0}{1}",
    "{1} eye {0}",
    "{0}/{1}",
]
WORDS = ["OD OS", "R L", "RE LE", "Right Left", "rechts links", "O.D. O.S.", "dx sx", "右眼 左眼"]


@given(st.sampled_from(FORMS), st.sampled_from(WORDS), st.permutations(range(5)))
def test_both_sides_in_any_spelling_and_order(catalog, form, words, order):
    header = ["Age", *(form.format(f, side) for f in ("IOP", "MD") for side in words.split())]
    table = [[row[at] for at in order] for row in (header, [60, 15, 31, -0.5, -14.2])]
    assert eyes(catalog.model("glaucoma"), as_csv(table)) == EXPECTED


def test_each_side_gets_a_row_and_the_answer_that_it_would_alone(model):
    rows = scored(model, BOTH)
    assert [(row["side"], row["IOP OS"]) for row in rows] == [("right", "31"), ("left", "31")]
    assert answers(rows) == answers(scored(model, "age,iop,md\n60,15,-0.5\n60,31,-14.2\n"))


def test_matching_one_sides_columns_gives_one_row(model):
    options = {"map": ["IOP OD=iop", "MD OD=md"]}
    assert eyes(model, BOTH, **options) == {"right": EXPECTED["right"]}
    assert "side" not in scored(model, BOTH, **options)[0]
    assert "Only the right side" in reader_of(model, BOTH, **options).reading().notes[0]


def test_columns_of_two_sides_are_never_one_case(model):
    assert eyes(model, BOTH, map=["IOP OD=iop", "MD OS=md"]) == EXPECTED
    content = "Age,Tension R,Loss L\n60,15,-14.2\n"
    (question,) = questions(model, content, map=["Tension R=iop", "Loss L=md"])
    assert question.message.startswith("For the right side")


def test_sides_in_a_language_that_is_not_known(model):
    content = BOTH.replace("OD", "oikea").replace("OS", "vasen")
    mixed = questions(model, content, map=["IOP oikea=iop", "MD vasen=md"], absent=["all"])
    assert [question.code for question in mixed] == ["mixed_sides"]
    assert eyes(model, content, value=["side:oikea=right", "side:vasen=left"]) == EXPECTED
    told = ["2=iop:right", "3=iop:left", "4=md:right", "5=md:left"]
    assert eyes(model, content, map=told) == EXPECTED


def test_one_eyes_measurement_is_not_given_to_both_unasked(model):
    content = "Age,IOP OD,IOP OS,MD\n60,15,31,-0.5\n"
    assert [question.code for question in questions(model, content)] == ["no_side"]
    assert eyes(model, content, map=["MD=md:both"])["left"] == [60, 31, -0.5]


def test_a_side_that_lacks_a_column_is_asked_only_about_its_own(model):
    content = "Age,MD OD,MD OS,CCT OD,Pachy OS,Other OD\n60,-1,-2,540,530,520\n"
    assert [question.field for question in questions(model, content)] == ["Pachy OS"]


def test_an_empty_side_is_skipped_and_counted_and_a_fault_names_its_sides_column(model):
    reader = reader_of(model, BOTH + "61,,NA,,\n62,,170,,-1\n")
    (cases,) = reader
    assert (cases.rows.numbers.tolist(), reader.reading().skipped_rows) == ([2, 2, 3, 3, 4], 1)
    assert reader.describe(cases, 4).startswith("Row 4: Column 'IOP OS': Must be")


def test_a_side_column_is_read_and_says_whose_columns_a_row_is_about(model):
    assert eyes(model, "Eye,age,iop,md\nOD,60,15,-0.5\nleft eye,60,31,-14.2\n") == EXPECTED
    header, row = BOTH.splitlines()
    assert eyes(model, f"Eye,{header}\nL,{row}\n") == {"left": EXPECTED["left"]}
    rows = scored(model, "Eye,age,MD OD\nOD,60,-1\nOS,60,-1\n")
    assert [bool(row["error"]) for row in rows] == [False, True]


@pytest.mark.parametrize(("labels", "expected"), [("label", [1, 1]), ("label OD,label OS", [1, 0])])
def test_labels_are_shared_or_each_sides(model, labels, expected):
    cells = "glaucoma" + ",healthy" * labels.count(",")
    header, row = BOTH.splitlines()
    (cases,) = reader_of(model, f"{header},{labels}\n{row},{cells}\n", Purpose.LABELLED)
    assert cases.subjects.labels.tolist() == expected
