import pytest

from models.identity import ANONYMOUS, CaseIdentity
from models.tables.plan import Purpose
from tests.support.tables import questions, reader_of


def first_identity(model, header, cells, purpose=Purpose.UPLOAD, **options):
    (cases,) = reader_of(model, f"age,md,{header}\n60,-1,{cells}\n", purpose, **options)
    return cases.subjects.identities[0]


def test_whose_case_it_is_by_usual_headings_or_by_options(model):
    whose, cells = CaseIdentity("0042", "left", "2", "2025-11-01"), " 0042,OS,2,01.11.2025"
    assert first_identity(model, "Patient No,Laterality,Lesion,Exam date", cells) == whose
    told = ["a=patient", "b=side", "c=lesion", "d=date"]
    assert first_identity(model, "a,b,c,d", cells, map=told) == whose


@pytest.mark.parametrize("heading", ["id", "record_id", "Subject Number", "Patient name"])
def test_a_guessed_patient_is_never_stored(model, heading):
    assert first_identity(model, heading, "17") == ANONYMOUS
    assert first_identity(model, f"{heading},label", "17,healthy", Purpose.OUTCOMES) == ANONYMOUS
    assert first_identity(model, f"{heading},label", "17,healthy", Purpose.LABELLED).patient == "17"


def test_nor_is_a_name_or_a_birthday(model):
    assert first_identity(model, "Patient,Date (birth)", "Jo Doe,1960-01-01") == ANONYMOUS


def test_the_reference_can_be_the_patient_too(model):
    content = "reference,age,md\nA-1,60,-1\n"
    (cases,) = reader_of(model, content, Purpose.UPLOAD, map=["reference=patient"])
    assert (cases.subjects.references, cases.subjects.identities[0].patient) == (["A-1"], "A-1")


def test_a_label_column_that_is_named_must_be_there_only_if_labels_are_read(model):
    content, told = "age,md,class\n60,-1,healthy\n", ["verdict=label"]
    assert questions(model, content, map=told) == []
    assert questions(model, content, Purpose.LABELLED, map=told)[0].code == "unknown_column"


def test_a_date_in_doubt_is_noted_or_fails_its_row_if_the_user_named_the_column(model):
    content = "age,md,Date\n60,-1,01/02/2025\n"
    (cases,) = reader = reader_of(model, content, Purpose.UPLOAD)
    assert (cases.checked.faults, cases.subjects.identities) == ({}, [ANONYMOUS])
    assert "--dates dmy" in reader.reading().notes[0]
    (cases,) = reader_of(model, content, map=["Date=date"])
    assert cases.checked.faults[0][0].code == "ambiguous_date"


@pytest.mark.parametrize("purpose", [Purpose.SCORE, Purpose.UPLOAD])
@pytest.mark.parametrize("heading", ["reference", "MRN"])
def test_an_id_is_never_kept_under_a_guessed_spelling(model, purpose, heading):
    content = f"{heading};age;md\nŁódź-17;60;-1\n".encode("cp1250")
    assert [question.option for question in questions(model, content, purpose)] == ["encoding"]
    (cases,) = reader_of(model, content, purpose, encoding="cp1250")
    assert cases.rows.cells[0, 0] == "Łódź-17"


def test_outcomes_need_no_field(model):
    content = (
        "Patient,Diagnosis OD,Diagnosis OS,Follow-up (months)\nA,glaucoma,healthy,14\nB,,healthy,\n"
    )
    (cases,) = reader_of(model, content, Purpose.OUTCOMES)
    whose = [identity[:2] for identity in cases.subjects.identities]
    assert whose == [("A", "right"), ("A", "left"), ("B", "left")]
    assert (cases.subjects.labels.tolist(), cases.subjects.months[0]) == ([1, 0, 0], 14)
    assert not cases.checked.faults


def test_ids_that_differ_only_by_a_side_are_one_patients_in_a_labelled_file(model):
    ids = ["17_OD", "17_OS", "18R", "19L"]
    content = "patient,age,md,label\n" + "".join(f"{id_},60,-1,healthy\n" for id_ in ids)
    for purpose, patients in ((Purpose.LABELLED, ["17", "17", *ids[2:]]), (Purpose.UPLOAD, ids)):
        (cases,) = reader_of(model, content, purpose)
        assert [identity.patient for identity in cases.subjects.identities] == patients
