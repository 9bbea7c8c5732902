"""Outcomes of a task with a horizon, from the request or table to the report and the export."""

import json

import pytest

from app.monitoring.comparison import compare
from app.monitoring.report import Scope, monitor
from benchmarks.horizon_alarms import model
from models.errors import ClinferError
from models.store.catalog import Catalog
from models.tasks.field import as_features
from tests.support.clinic import Clinic, day
from tests.support.follow_up import RELAPSE, followed
from tests.support.population import QUICK
from training.data.labelled import read_labelled
from training.local.validation import validate
from training.train import train

YEAR = 365
SURGERY = -9 * YEAR


@pytest.fixture
def clinic(new_place):
    place = new_place("sqlite")
    with place.open() as store:
        yield Clinic(place, store, "relapse", Catalog.of({"relapse": {"additive": model()}}))


@pytest.fixture
def imported(clinic, tmp_path):
    def run(text, *options):
        (tmp_path / "outcomes.csv").write_text(text)
        return clinic.place.run(
            "outcomes", "import", "relapse", tmp_path / "outcomes.csv", *options
        )

    return run


def told(clinic, label, months=None, years=None):
    """The status or fault of an outcome for MRN1, dated so many years after surgery."""
    date = None if years is None else day(SURGERY + years * YEAR)
    [result] = clinic.tell({"patient": "MRN1", "label": label, "months": months, "date": date})
    return result[0].code if isinstance(result, list) else result.status


def ask_about(clinic, data):
    """Cases over two years, with each one's outcome."""
    answers = clinic.ask(
        *(
            {
                "patient": f"MRN{at}",
                "date": day(SURGERY + at * 2 * YEAR // len(data.labels)),
                "groups": {"unit": "ab"[at % 2]},
                "features": as_features(RELAPSE.fields, row),
            }
            for at, row in enumerate(data.values.tolist())
        )
    )
    return [
        {"prediction": answer["id"], "label": RELAPSE.classes[label], "months": months}
        for answer, label, months in zip(answers, data.labels, data.months.tolist(), strict=True)
    ]


def test_follow_up_is_extended_and_late_news_undoes_nothing(clinic):
    clinic.ask({"patient": "MRN1", "date": day(SURGERY)})
    steps = [
        (("event_free",), "missing"),
        (("event_free", 12, 1), "recorded"),
        (("event_free", 36, 3), "extended"),
        (("event_free", 24, 2), "superseded"),
        (("event", 48, 4), "extended"),
        (("event_free", 36, 3), "superseded"),
        (("event", 72, 6), "second_event"),
        (("event_free", 60, 5), "second_event"),
        (("event", 70), "corrected"),
    ]
    assert [told(clinic, *sent) for sent, _ in steps] == [status for _, status in steps]
    overall = clinic.monitor()["local"]["overall"]
    assert (overall["censored"], overall["sensitivity"]) == (0, None)  # Its event came too late.
    assert clinic.tell({"patient": "MRN1", "date": day(SURGERY), "withdraw": True})[0].id


def test_an_outcome_years_later_goes_to_the_case_that_its_months_count_from(clinic):
    _, with_receptors, scored_again = clinic.ask(
        *({"patient": "MRN1", "date": day(SURGERY + days)} for days in (7, 30, 3 * YEAR))
    )
    late = {"patient": "MRN1", "label": "event", "date": day(SURGERY + 7 * YEAR)}
    results = clinic.tell(late | {"months": 84}, late | {"months": 48})
    assert [r.prediction for r in results] == [with_receptors["id"], scored_again["id"]]
    assert told(clinic, "event", 20) == "ambiguous_case"


def test_a_tables_rows_for_one_patient_are_a_history(clinic, imported):
    clinic.ask(*({"patient": name, "date": day(SURGERY + 5 * YEAR)} for name in "ABC"))
    text = (
        "patient,label,months\nA,event_free,24\nA,event_free,12\n"
        "B,event,40\nB,event_free,12\nB,event,30\nC,event,12\nC,event_free,24\n"
    )
    assert "3 superseded" in imported(text).stdout
    assert "1 superseded" in imported("patient,label,months\nA,event_free,18\n").stdout
    repeats = [("A", "event_free", 24), ("B", "event", 30), ("C", "event", 12)]
    results = clinic.tell(*({"patient": p, "label": it, "months": m} for p, it, m in repeats))
    assert [result.status for result in results] == ["unchanged", "unchanged", "recorded"]


def test_a_table_needs_months_or_followed_up_and_its_export_needs_neither(
    clinic, imported, tmp_path
):
    clinic.ask(*({"patient": name, "date": day(SURGERY + 5 * YEAR)} for name in "AB"))
    clinic.tell({"patient": "A", "label": "event_free", "months": 12})
    text = "patient,label\nA,event_free\nB,event\n"
    with pytest.raises(ClinferError, match="--followed-up"):
        imported(text)
    assert "1 extended, 1 recorded" in imported(text, "--followed-up").stdout
    assert "2 unchanged" in imported(text, "--followed-up").stdout
    clinic.place.run("outcomes", "export", "relapse", "--out", tmp_path / "cases.csv")
    data = read_labelled(RELAPSE, tmp_path / "cases.csv")
    assert (data.labels.tolist(), data.censored.any()) == ([0, 1], False)


def test_events_alone_raise_no_alarm_and_the_whole_follow_up_is_judged_as_evaluate_does(
    clinic, tmp_path
):
    outcomes = ask_about(clinic, followed(1500, 1))
    clinic.tell(*(outcome for outcome in outcomes if outcome["label"] == "event"))
    report = clinic.monitor()
    assert (report["alarms"], report["verdict"]) == ([], "too few cases to say")
    assert "too little follow-up" in report["reason"]
    assert "cannot be measured" in report["warnings"][0]
    assert [report["local"]["overall"][name] for name in ("brier", "observed_risk")] == [None] * 2

    clinic.tell(*outcomes)
    report = clinic.monitor("--by", "unit", "--html", tmp_path / "report.html")
    clinic.place.run("outcomes", "export", "relapse", "--out", tmp_path / "cases.csv")
    validation = validate(model(), read_labelled(RELAPSE, tmp_path / "cases.csv"))
    assert (report["alarms"], report["verdict"], report["warnings"]) == ([], "holds", [])
    for name, estimate in json.loads(validation.local.overall.model_dump_json()).items():
        assert report["local"]["overall"][name] == pytest.approx(estimate, abs=1e-3), name
    assert all(group["measures"]["observed_over_expected"] for group in report["groups"])
    assert "followed for less than 5 years" in (tmp_path / "report.html").read_text()


def test_a_candidate_is_not_better_for_matching_a_surfeit_of_events(clinic):
    def verdict():
        cases = monitor(clinic.store, RELAPSE, Scope())[1]
        return compare(clinic.store, RELAPSE, cases, gloomy, lambda rows: rows[:, 0] > 99).verdict

    data = followed(1500, 2)
    mostly_events = data.rows((data.labels == 1) | (data.values[:, 2] > 0.5))
    gloomy = train(mostly_events, "additive", 0, QUICK, jobs=1).model
    outcomes = ask_about(clinic, followed(1500, 3))
    clinic.tell(*(it for at, it in enumerate(outcomes) if it["label"] == "event" or at % 4 == 0))
    assert verdict() == "not clearly different"
    clinic.tell(*outcomes)
    assert verdict() == "worse"
