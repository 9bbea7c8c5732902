import datetime
import time

import orjson
import pytest

from app.audit.entry import follow_up
from app.audit.records import parse_time
from app.audit.upkeep.erasure import erase, find_for_erasure
from app.monitoring.report import Scope, monitor
from app.monitoring.state import keep_check, read_check
from models.errors import ClinferError
from tests.support.audit import exported
from tests.support.clinic import Clinic, day, drawn_outcomes, visits

LEFT = {"patient": "MRN1", "side": "left", "date": day(0)}
WELL = {"age": 50, "iop": 14, "md": 0, "psd": 1.4, "ght": "WNL", "rnfl_sit_mean": 115}


@pytest.fixture
def clinic(place, store):
    return Clinic(place, store)


@pytest.fixture
def one_clinic(new_place):
    place = new_place("sqlite")
    with place.open() as store:
        yield Clinic(place, store)


def counts(report):
    return [report[key] for key in ("predictions", "cases", "cases_with_outcome")]


def test_an_empty_trail_gives_an_empty_report(clinic):
    report = clinic.monitor()
    assert (counts(report), report["local"], report["alarms"]) == ([0, 0, 0], None, [])
    assert "0 of its 500" in clinic.place.run("monitor", "glaucoma").stdout


def test_a_case_is_answered_last_by_the_model_in_service(clinic):
    clinic.ask(LEFT, LEFT | {"features": WELL}, LEFT | {"side": "right"}, LEFT | {"date": day(1)})
    clinic.ask({}, {}, {"example": True})
    [opinion, _] = clinic.ask(LEFT, {}, model="kmeans-tree")
    clinic.tell({"prediction": opinion["id"], "label": "glaucoma"})
    report = clinic.monitor()
    assert (counts(report), report["second_opinions"], report["patients"]) == ([8, 5, 1], 2, 3)
    assert report["local"]["overall"]["sensitivity"]["value"] == 0
    clinic.serve("kmeans-tree")
    clinic.ask(LEFT)
    clinic.ask(LEFT | {"features": WELL}, model="additive")
    report = clinic.monitor()
    assert report["local"]["overall"]["sensitivity"]["value"] == 1
    assert [(m["model"], m["cases"]) for m in report["models"]] == [
        ("additive", 4),
        ("kmeans-tree", 1),
    ]


def test_a_long_trail_read_by_two_processes_gives_the_same_report(clinic, monkeypatch):
    clinic.tell(*drawn_outcomes(clinic.ask(*visits(40), {"example": True}, {})[:30]))
    alone = clinic.monitor()
    monkeypatch.setattr("app.monitoring.contents._LONG_TRAIL", 0)
    assert clinic.monitor() | {"made": ""} == alone | {"made": ""}
    with clinic.store.database.transaction() as connection:
        connection.run("UPDATE audit_records SET input = ? WHERE sequence = 5", b'{"age":6')
    with pytest.raises(ClinferError, match="damaged"):
        clinic.monitor()


def test_months_count_flags_gaps_and_overrides(clinic):
    cases = visits(64, a_day=1)  # The five in March are too few to stand alone.
    skipped = {"code": "skipped_result", "about": "case", "message": 'x],"scores":{', "fields": []}
    cases[0] |= {"features": WELL, "flags": [skipped]}
    answers = clinic.ask(*cases)
    records = exported(clinic.store)[1:]
    clinic.store.append(
        [
            follow_up("feedback", "ehr", "", records[at], result=orjson.dumps({"outcome": done}))
            for at, done in (
                (0, "accepted"),
                (0, "overridden"),
                (1, "accepted"),
                (40, "overridden"),
            )
        ]
    )
    months = clinic.monitor()["months"]
    assert [(m["name"], m["cases"], m["accepted"], m["overridden"]) for m in months] == [
        ("2025-01", 31, 1, 1),
        ("2025-02 to 2025-03", 33, 0, 1),
    ]
    warned = [any(flag["about"] == "case" for flag in answer["review"]) for answer in answers]
    assert months[0]["flags"]["case"] == sum(warned[:31])
    assert months[1]["missing"]["cct"] == sum("cct" in answer["imputed"] for answer in answers[31:])


def test_a_period_goes_by_the_examination_or_on_its_day_by_the_time_of_the_answer(
    one_clinic, monkeypatch
):
    monkeypatch.setattr("app.core.service.now_us", lambda: int(noon.timestamp() * 1e6))
    for hour in (11, 13):
        noon = datetime.datetime(2025, 1, 3, hour, tzinfo=datetime.UTC)
        one_clinic.ask({"date": day(2)}, {"date": day(0)})
    assert counts(one_clinic.monitor("--until", day(1))) == [2, 2, 0]
    assert counts(one_clinic.monitor("--since", f"{day(2)}T12:00")) == [1, 1, 0]
    with pytest.raises(ClinferError, match="Must be after"):
        one_clinic.monitor("--since", day(1), "--until", day(1))


def test_a_small_group_is_neither_named_nor_left_to_subtraction(one_clinic, tmp_path):
    cases = visits(103)
    labels = ["north"] * 50 + ["<b>south"] * 30 + ["west"] * 20 + ["Mrs Rare"] * 3
    answers = one_clinic.ask(
        *(c | {"groups": {"clinic": n}} for c, n in zip(cases, labels, strict=True))
    )
    one_clinic.tell(*drawn_outcomes(answers[:80] + answers[-3:]))
    report = one_clinic.monitor("--by", "clinic", "--html", tmp_path / "report.html")
    assert [(g["name"], g["cases"], bool(g["measures"])) for g in report["groups"]] == [
        ("<b>south", 30, False),
        ("north", 50, True),
        ("(smaller groups)", 23, False),
    ]
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;south" in page
    assert not any(secret in page + str(report) for secret in ("Rare", "MRN", "<b>south</"))
    bands = [band["measures"] for band in report["local"]["by_age"]]
    assert sum(band["rows"] for band in bands if not band["accuracy"]) not in range(1, 10)
    with pytest.raises(ClinferError, match="Use one of: clinic"):
        one_clinic.monitor("--by", "sex")


def test_without_the_records_right_no_period_singles_out_an_outcome(one_clinic):
    def report(first, end, may_read_records=False):
        scope = Scope(parse_time(day(first)), parse_time(day(end)), None, may_read_records)
        return monitor(one_clinic.store, one_clinic.task, scope)[0]

    one_clinic.tell(*drawn_outcomes(one_clinic.ask(*visits(95, a_day=1))[:-1]))
    one_day = report(40, 41)
    assert (one_day.cases_with_outcome, one_day.local, one_day.checks) == (1, None, [])
    assert "singled out: 1." in one_day.warnings[0]
    assert report(40, 41, may_read_records=True).local.overall.rows == 1
    january = report(0, 31, may_read_records=True).local
    assert report(0, 31).local == report(0, 32).local == report(0, 58).local == january
    # The four in April are too few, so March is measured only together with them.
    assert report(0, 90).local.overall.rows == 59
    assert report(0, 120).local.overall.rows == 94
    assert report(94, 95).follow_up.sensitivity_at_worst is None


def test_selective_follow_up_never_holds_and_its_sensitivity_is_qualified(one_clinic):
    answers = one_clinic.ask(*visits(1500))
    outcomes = drawn_outcomes(answers)
    biopsied = [a["class"] == "glaucoma" or at % 8 == 0 for at, a in enumerate(answers)]
    one_clinic.tell(
        *(outcome for outcome, is_known in zip(outcomes, biopsied, strict=True) if is_known)
    )
    report = one_clinic.monitor()
    follow_up, measured = report["follow_up"], report["local"]["overall"]["sensitivity"]["value"]
    assert follow_up["state"] == "uneven"
    assert [round(row["share"], 1) for row in follow_up["by_answer"]] == [0.1, 1]
    assert follow_up["sensitivity_at_worst"] < follow_up["sensitivity_if_alike"] < measured
    assert report["verdict"] != "holds"
    assert "Follow-up is incomplete" in report["warnings"][0]
    one_clinic.tell(*outcomes)
    report = one_clinic.monitor()
    assert (report["follow_up"]["state"], report["warnings"]) == ("complete", [])


def shifted(cases, name, amount):
    for case in cases:
        if name in case["features"]:
            case["features"][name] += amount
    return cases


def kinds(report):
    return [(alarm["kind"], alarm["field"]) for alarm in report["alarms"]]


def test_an_alarm_is_raised_acknowledged_ended_and_raised_anew(clinic):
    clinic.ask(*visits(600))
    assert clinic.monitor()["alarms"] == []
    answers = clinic.ask(*shifted(visits(120, 1, start=600), "cct", 40))
    [alarm] = clinic.monitor()["alarms"]
    assert (alarm["kind"], alarm["field"], alarm["ended"]) == ("shift", "cct", None)
    assert alarm["prediction"] in [answer["id"] for answer in answers[:80]]
    assert day(72) <= alarm["since"] <= day(77)
    assert "has risen" in clinic.place.run("monitor", "glaucoma").stdout
    assert clinic.monitor("--until", day(70))["alarms"] == []
    with pytest.raises(ClinferError, match=alarm["id"]):
        clinic.place.run("monitor", "glaucoma", "--acknowledge", "shift-cct-1")
    clinic.place.run("monitor", "glaucoma", "--acknowledge", alarm["id"])
    patient = next(r["patient"] for r in exported(clinic.store) if r["id"] == alarm["prediction"])
    erase(clinic.store, find_for_erasure(clinic.store, patient, []), "officer")
    clinic.ask(*visits(400, 2, start=720), *shifted(visits(120, 3, start=1120), "cct", 40))
    first, second = clinic.monitor()["alarms"]
    assert first["acknowledged"]["by"].startswith("cli:")
    assert (bool(first["ended"]), second["ended"], second["acknowledged"]) == (True, None, None)
    assert [record["kind"] for record in exported(clinic.store)].count("alarm_acknowledged") == 1
    assert len(clinic.monitor("--since", day(130))["alarms"]) == 1


def test_an_acknowledged_change_hides_no_further_one(one_clinic):
    def ask(start, count, thicker, with_psd):
        cases = visits(count, start, start=start)
        for at, case in enumerate(cases):
            features = case["features"]
            features["cct"] = features.get("cct") and features["cct"] + thicker
            features["psd"] = features["psd"] if at % 10 < 10 * with_psd else None
        one_clinic.ask(*cases)
        return [alarm for alarm in one_clinic.monitor()["alarms"] if not alarm["acknowledged"]]

    assert ask(0, 500, 0, 1) == []
    first = ask(500, 800, 35, 0.7)
    assert sorted(alarm["field"] for alarm in first) == ["cct", "psd"]
    one_clinic.place.run("monitor", "glaucoma", *(f"--acknowledge={it['id']}" for it in first))
    further = ask(1300, 150, 70, 0)
    assert sorted(alarm["field"] for alarm in further) == ["cct", "psd"]
    assert all("after its last change" in alarm["message"] for alarm in further)
    assert {alarm["id"] for alarm in ask(1450, 200, 0, 1)} == {alarm["id"] for alarm in further}


def test_a_baseline_can_be_set_and_outlives_a_purge(one_clinic):
    clinic, run = one_clinic, one_clinic.place.run
    clinic.ask(*visits(504), *shifted(visits(560, 1, start=504), "cct", 40))
    assert kinds(clinic.monitor()) == [("shift", "cct")]
    with pytest.raises(ClinferError, match="has 8 cases"):
        run("monitor", "glaucoma", "--set-baseline", "--since", day(0), "--until", day(1))
    assert "500 cases" in run("monitor", "glaucoma", "--set-baseline", "--since", day(63)).stdout
    assert clinic.monitor()["alarms"] == []
    time.sleep(0.002)
    now = datetime.datetime.now(datetime.UTC).isoformat()
    assert run("audit", "purge", "--before", now).exit_code == 0
    cases = visits(30, 2, start=1064)
    for case in cases:
        case["features"].pop("psd")
    clinic.ask(*shifted(cases, "cct", 40))
    report = clinic.monitor()
    assert (report["cases"], report["baseline"]["first"]) == (30, day(63))
    assert kinds(report) == [("gaps", "psd")]


def test_no_kept_mean_holds_a_person_who_was_erased(one_clinic):
    one_clinic.ask(*visits(504))
    one_clinic.monitor()
    with_them = read_check(one_clinic.store, "glaucoma").baseline.summary
    assert one_clinic.place.run("audit", "erase", "--patient", "MRN7", "--yes").exit_code == 0
    assert read_check(one_clinic.store, "glaucoma").baseline is None
    assert one_clinic.monitor()["baseline"]["ready"]
    assert read_check(one_clinic.store, "glaucoma").baseline.summary != with_them


def test_nor_does_a_check_that_was_under_way_during_the_erasure(one_clinic):
    one_clinic.ask(*visits(504))
    one_clinic.monitor()
    under_way = read_check(one_clinic.store, "glaucoma")
    assert one_clinic.place.run("audit", "erase", "--patient", "MRN7", "--yes").exit_code == 0
    keep_check(one_clinic.store, "glaucoma", under_way)
    assert read_check(one_clinic.store, "glaucoma").baseline is None


def test_an_outcome_that_no_case_takes_is_told_of(one_clinic):
    answers = [*one_clinic.ask({}), *one_clinic.ask({}, model="kmeans-tree")]
    one_clinic.tell(*({"prediction": answer["id"], "label": "healthy"} for answer in answers))
    report = one_clinic.monitor()
    assert report["cases_with_outcome"] == 1
    assert any("whatever its period: 1." in warning for warning in report["warnings"])


def test_wrong_risks_raise_an_alarm_that_ends_with_its_model(one_clinic):
    answers = one_clinic.ask(*visits(500))
    one_clinic.tell(*sorted(drawn_outcomes(answers), key=lambda outcome: outcome["label"]))
    assert one_clinic.monitor()["alarms"] == []
    one_clinic.tell(*drawn_outcomes(answers, odds=5))
    reassured = one_clinic.ask(*[{"features": WELL | {"cct": 550}}] * 15)
    one_clinic.tell(*({"prediction": answer["id"], "label": "glaucoma"} for answer in reassured))
    report = one_clinic.monitor()
    assert set(kinds(report)) == {("calibration", None), ("missed", None)}
    assert not any(alarm["ended"] for alarm in report["alarms"])
    one_clinic.serve("kmeans-tree")
    one_clinic.ask(*visits(5, start=500))
    assert all(alarm["ended"] for alarm in one_clinic.monitor()["alarms"])


def test_a_candidate_is_judged_only_on_patients_that_it_was_not_fitted_on(one_clinic, tmp_path):
    clinic, run = one_clinic, one_clinic.place.run
    earlier = visits(400)
    clinic.tell(*drawn_outcomes(clinic.ask(*earlier), odds=8))
    run("outcomes", "export", "glaucoma", "--out", tmp_path / "cases.csv")
    made = run(
        "recalibrate",
        "glaucoma",
        tmp_path / "cases.csv",
        "--out",
        tmp_path / "new",
        "--name",
        "local",
    )
    assert made.exit_code == 0, made.output
    compared = clinic.monitor("--compare", "local", "--models", tmp_path / "new")["comparison"]
    assert (compared["cases"], compared["cases_fitted_on"]) == (400, 400)
    assert (compared["verdict"], compared["differences"]) == ("too few cases to say", {})
    later = visits(400, 1, start=400)
    later[0]["patient"] = earlier[0]["patient"]
    clinic.tell(*drawn_outcomes(clinic.ask(*later), odds=8, seed=1))
    file = tmp_path / "new" / "glaucoma" / "local.json"
    compared = clinic.monitor("--compare", file)["comparison"]
    assert (compared["cases_with_outcome"], compared["verdict"]) == (399, "better")
    assert "Candidate local: better" in run("monitor", "glaucoma", "--compare", file).stdout
    same = clinic.monitor("--compare", "additive")["comparison"]
    assert (same["agreement"], same["flags"]) == (1, same["candidate_flags"])
    assert same["differences"]["brier"]["value"] == 0
    file.with_suffix(".rows").unlink()
    compared = clinic.monitor("--compare", file)["comparison"]
    assert (compared["cases_fitted_on"], compared["verdict"]) == (None, "too few cases to say")
