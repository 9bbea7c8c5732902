"""A hospital's year, through a real server and the commands, on both databases."""

import json

from tests.support.clinic import drawn_outcomes, visits
from tests.support.server import eventually, serving

TASK = "glaucoma"
# The shipped model understates the risk at this made-up hospital.
TRUE_ODDS = 8


def test_a_year(place, tmp_path):
    def run(*arguments):
        result = place.run(*arguments)
        assert result.exit_code == 0, result.output
        return result.stdout

    def predict(cases):
        answered = server.client.post("/predict/batch", json={"task": TASK, "cases": cases})
        return answered.raise_for_status().json()["results"]

    def in_service():
        [answer] = predict([{"features": spring[0]["features"], "example": True}])
        return answer["model_version"]

    def import_outcomes(cases, answers, seed):
        labels = [outcome["label"] for outcome in drawn_outcomes(answers, TRUE_ODDS, seed)]
        rows = [
            f"{case['patient']},left,{case['date']},{label}"
            for case, label in zip(cases, labels, strict=True)
        ]
        (table := tmp_path / "outcomes.csv").write_text(
            "\n".join(["patient,side,date,label", *rows])
        )
        assert f"{len(cases)} recorded" in run("outcomes", "import", TASK, table)

    def monitor(*options):
        return json.loads(run("monitor", TASK, "--json", *options))

    spring, autumn = visits(500, a_day=3), visits(500, seed=1, a_day=3, start=500)
    winter = visits(30, seed=2, a_day=3, start=1000)
    labelled, site = tmp_path / "labelled.csv", tmp_path / "site"
    with serving(
        tmp_path, "--state", place.state, env={"CLINFER_AUDIT": place.url or ""}
    ) as server:
        shipped = in_service()
        import_outcomes(spring, predict(spring), seed=0)
        assert "calibration" in {alarm["kind"] for alarm in monitor()["alarms"]}
        anchor = run("audit", "verify").strip()

        run("outcomes", "export", TASK, "--out", labelled)
        run("recalibrate", TASK, labelled, "--name", "local", "--out", site, "--jobs", 1)
        run("models", "add", site)
        import_outcomes(autumn, predict(autumn), seed=1)
        comparison = monitor("--compare", "local")["comparison"]
        assert (comparison["cases_fitted_on"], comparison["cases_with_outcome"]) == (500, 500)
        assert comparison["verdict"] == "better", comparison["reason"]
        assert in_service() == shipped

        run("models", "promote", TASK, "local")
        local = comparison["model_version"]
        eventually(lambda: in_service() == local)
        for case in winter:
            case["features"].pop("psd", None)
        assert {answer["model_version"] for answer in predict(winter)} == {local}
        report = monitor()
        assert report["cases"] == 1030
        assert ("gaps", "psd") in {(alarm["kind"], alarm["field"]) for alarm in report["alarms"]}

        # Half of its rows, so that only their hashes can tell.
        labelled.write_bytes(b"".join(labelled.read_bytes().splitlines(keepends=True)[:251]))
        assert "own training data" in run("evaluate", TASK, labelled, "--json")
        (site / TASK / "local.rows").unlink()
        assert "is not at hand" in run("evaluate", TASK, labelled, "--json")

        run("models", "rollback", TASK)
        eventually(lambda: in_service() == shipped)

        assert '"outcome"' in run("audit", "export", "--patient", "MRN777")
        run("audit", "erase", "--patient", "MRN777", "--yes")
        assert "MRN777" not in run("audit", "export")
        assert (monitor()["cases"], in_service()) == (1029, shipped)
    run("audit", "verify", "--anchor", anchor)
    replayed = run("audit", "replay", "--task", TASK).splitlines()
    assert {json.loads(line)["model_version"] for line in replayed} == {shipped, local}
