import pytest

from app.audit.index import catch_up
from app.audit.records import Filter
from app.audit.upkeep.erasure import erase, find_for_erasure
from app.outcomes import recording
from tests.support.audit import exported
from tests.support.clinic import Clinic, day

LEFT = {"patient": "MRN1", "side": "left"}


@pytest.fixture
def clinic(place, store):
    return Clinic(place, store)


def stored(clinic):
    return exported(clinic.store, Filter(kind="outcome"))


def faults(result):
    return [(fault.field, fault.code) for fault in result]


def test_an_outcome_goes_to_that_sides_latest_case_on_or_before_its_date(clinic):
    first, second, _, _ = clinic.ask(
        *(LEFT | {"date": day(number)} for number in (0, 100, 200)),
        {"patient": "MRN1", "side": "right", "date": day(120)},
    )
    results = clinic.tell(*(LEFT | {"date": day(n), "label": "glaucoma"} for n in (0, 199)))
    assert [result.prediction for result in results] == [first["id"], second["id"]]
    assert [(record["patient"], record["date"]) for record in stored(clinic)] == [
        ("MRN1", day(0)),
        ("MRN1", day(100)),
    ]


def test_it_goes_to_the_answer_and_not_to_a_later_second_opinion(clinic):
    _, answer = clinic.ask(LEFT, LEFT)
    clinic.ask(LEFT, model="kmeans-tree")
    assert clinic.tell(LEFT | {"label": "Normal"})[0].prediction == answer["id"]
    assert stored(clinic)[0]["result"]["label"] == "healthy"


def test_what_matches_no_case_or_several_is_not_guessed_at(clinic):
    answer, *_, example = clinic.ask(
        LEFT | {"date": day(10), "lesion": "1"},
        LEFT | {"date": day(30), "lesion": "2"},
        {"patient": "MRN1", "side": "right", "date": day(10)},
        {"patient": "MRN2", "date": day(10)},
        {"example": True},
    )
    [mass] = Clinic(clinic.place, clinic.store, "mammographic-mass").ask(LEFT)
    expected = [
        ({"patient": "MRN1"}, ("side", "ambiguous_case")),
        (LEFT, ("lesion", "ambiguous_case")),
        (LEFT | {"lesion": "3"}, ("lesion", "no_case")),
        ({"patient": "mrn1"}, ("patient", "no_case")),
        ({"patient": "MRN2", "side": "left"}, ("side", "no_case")),
        ({"patient": "MRN2", "date": day(9)}, ("date", "no_case")),
        ({"patient": "MRN2", "date": day(10 + 366)}, ("date", "no_case")),
        ({"prediction": "\0"}, ("prediction", "unknown_prediction")),
        ({"prediction": mass["id"]}, ("prediction", "other_task")),
        ({"prediction": answer["id"], "patient": "MRN2"}, ("patient", "other_case")),
        ({"prediction": answer["id"], "date": day(9)}, ("date", "before_case")),
        ({"side": "left"}, ("patient", "missing")),
        (LEFT | {"label": "malignant"}, ("label", "unknown_class")),
        (LEFT | {"months": -1}, ("months", "out_of_range")),
        (LEFT | {"withdraw": True}, ("withdraw", "conflicting_fields")),
    ]
    results = clinic.tell(*({"label": "glaucoma", "date": day(40)} | sent for sent, _ in expected))
    assert list(map(faults, results)) == [[fault] for _, fault in expected]
    assert clinic.tell({"prediction": example["id"], "label": "healthy"})[0].status == "example"
    assert stored(clinic) == []
    at_the_edge = {"patient": "MRN2", "date": day(10 + 365), "label": "healthy"}
    assert clinic.tell(at_the_edge)[0].status == "recorded"


@pytest.mark.parametrize("whose", [LEFT, {}])
def test_a_correction_supersedes_and_a_repeat_changes_nothing(clinic, whose):
    [answer] = clinic.ask(whose)
    steps = [
        ({"label": "healthy", "months": 6}, "recorded"),
        ({"label": "healthy"}, "unchanged"),
        ({"label": "glaucoma"}, "corrected"),
        ({"label": "glaucoma", "months": 7.5}, "corrected"),
        ({"withdraw": True}, "withdrawn"),
        ({"withdraw": True}, "unchanged"),
    ]
    for sent, status in steps:
        assert clinic.tell({"prediction": answer["id"].upper()} | sent)[0].status == status
    assert [r["result"]["label"] for r in stored(clinic)] == ["healthy", *["glaucoma"] * 2, None]
    assert clinic.monitor()["cases_with_outcome"] == 0


def test_a_corrected_date_keeps_the_months_and_the_other_way_round(clinic):
    clinic.ask(LEFT | {"date": day(0)})
    first, *_ = clinic.tell(LEFT | {"label": "glaucoma", "date": day(9), "months": 6})
    for sent in ({"date": day(8)}, {"months": 7}):
        clinic.tell({"prediction": first.prediction, "label": "glaucoma"} | sent)
    kept = [(record["result"]["date"], record["result"]["months"]) for record in stored(clinic)]
    assert kept == [(day(9), 6), (day(8), 6), (day(8), 7)]


def test_a_repeat_is_known_by_any_of_the_cases_predictions(clinic):
    first, _ = clinic.ask(LEFT, LEFT)
    [recorded] = clinic.tell({"prediction": first["id"], "label": "glaucoma"})
    [repeat] = clinic.tell(LEFT | {"label": "glaucoma"})
    assert (repeat.status, repeat.id) == ("unchanged", recorded.id)


def test_a_request_with_its_own_correction_is_safe_to_send_again(clinic):
    clinic.ask(LEFT)
    sent = [LEFT | {"label": label} for label in ("healthy", "glaucoma", "glaucoma")]
    assert [r.status for r in clinic.tell(*sent)] == ["superseded", "recorded", "unchanged"]
    assert [r.status for r in clinic.tell(*sent)] == ["superseded", "unchanged", "unchanged"]
    assert len(stored(clinic)) == 1


def test_outcomes_are_erased_with_their_patient_even_one_that_is_on_its_way(clinic, monkeypatch):
    clinic.ask(LEFT)
    clinic.tell(LEFT | {"label": "healthy"})
    write = recording._store

    def erased_first(store, entries):
        erase(store, find_for_erasure(store, "MRN1", []), "officer")
        return write(store, entries)

    monkeypatch.setattr(recording, "_store", erased_first)
    [result] = clinic.tell(LEFT | {"label": "glaucoma"})
    assert faults(result) == [("prediction", "unknown_prediction")]
    assert "MRN1" not in str(exported(clinic.store))
    assert clinic.place.run("audit", "verify").exit_code == 0


@pytest.mark.usefixtures("small_spans")
def test_cases_are_found_through_the_index(clinic):
    answers = clinic.ask(*({"patient": f"P{n}"} for n in range(20)), *[{}] * 20)
    sent = [{"patient": f"P{n}", "label": "healthy"} for n in range(20)]
    sent += [{"prediction": answer["id"], "label": "healthy"} for answer in answers[20:]]
    for status in ("recorded", "unchanged"):
        catch_up(clinic.store)
        assert [(r.status, r.prediction) for r in clinic.tell(*sent)] == [
            (status, answer["id"]) for answer in answers
        ]


@pytest.mark.usefixtures("small_spans")
def test_many_are_matched_in_parts_that_keep_each_patient_whole(clinic, monkeypatch):
    monkeypatch.setattr("app.outcomes.matching._OWNERS_AT_ONCE", 3)
    monkeypatch.setattr("app.audit.search._MOST_NAMES_BY_INDEX", 5)
    answers = clinic.ask(*({"patient": f"P{n}"} for n in range(20)))
    catch_up(clinic.store)
    sent = [{"patient": f"P{n}", "label": "healthy"} for n in range(20)]
    sent += [{"prediction": answer["id"], "label": "glaucoma"} for answer in answers]
    for status in ("recorded", "unchanged"):
        assert [r.status for r in clinic.tell(*sent)] == ["superseded"] * 20 + [status] * 20
