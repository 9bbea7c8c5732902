import json
import os
import select
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from app import limits
from tests.support.data import as_cases, generated
from tests.support.server import clinfer, eventually, serving
from tests.support.tables import EYES, HEADER, answers, as_csv, as_xlsx, rows_of

CLEAN = as_csv([HEADER, *EYES])


def upload(server, content, task="glaucoma", **query):
    return server.client.post("/predict/file", params={"task": task, **query}, content=content)


@pytest.mark.parametrize("name", ["glaucoma", "mammographic-mass", "breast-nuclei"])
def test_every_route_gives_the_same_answers(server, catalog, tmp_path, name):
    task = catalog.task(name)
    cases = as_cases(task, generated(task, rows=30, gaps=0.3).values)
    first = task.field_names[0]
    cases += [task.example, {**task.example, first: -3}, {**task.example, first: "old"}, {first: 4}]
    if task.parts:
        cases.append({"age": 60, **{part.name: 70 + n for n, part in enumerate(task.parts)}})
    names = [field.name for field in task.inputs]
    (file := tmp_path / "cases.csv").write_text(
        as_csv([names, *(map(c.get, names) for c in cases)])
    )

    table = upload(server, file.read_bytes(), name).text
    assert clinfer("score", name, file).stdout == table
    request = {"task": name, "cases": [{"features": case} for case in cases]}
    batch = server.client.post("/predict/batch", json=request).json()["results"]
    for case, row, batched in zip(cases, rows_of(table), batch, strict=True):
        single = server.client.post("/predict", json={"task": name, "features": case}).json()
        for answer in (single, batched):
            if "errors" in answer:
                assert row["class"] == ""
                assert all(error["message"] in row["error"] for error in answer["errors"])
                continue
            assert (row["class"], row["model_version"]) == (
                answer["class"],
                answer["model_version"],
            )
            probabilities = {c: float(row[f"probability_{c}"]) for c in task.classes}
            assert probabilities == pytest.approx(answer["probabilities"], abs=1e-12)
            codes = dict.fromkeys(flag["code"] for flag in answer["review"])
            about_case = [flag["code"] for flag in answer["review"] if flag["about"] == "case"]
            assert (row["review"], row["review_case"]) == ("; ".join(codes), "; ".join(about_case))
            assert float(row["threshold"]) == answer["threshold"]
            filled = dict(item.split("=") for item in row["imputed"].split("; ") if item)
            assert {k: type(v)(filled.pop(k)) for k, v in answer["imputed"].items()} == answer[
                "imputed"
            ]
            assert not filled


def test_counts_are_in_the_headers(server):
    response = upload(server, CLEAN.replace(",51,", ",510,"))
    flagged = sum(bool(row["review"]) for row in rows_of(response.text))
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    names = ["x-rows", "x-rows-failed", "x-rows-flagged", "x-absent-fields"]
    assert [response.headers[name] for name in names] == ["3", "1", str(flagged), "rnfl_sit_mean"]


def test_a_workbook_with_options_and_a_model(server):
    content = as_xlsx([["id", "age", "tension", *HEADER[3:]], *EYES])
    chosen = upload(server, content, map="tension=iop", sheet="1", model="centroid-cosine")
    expected = upload(server, CLEAN, model="centroid-cosine")
    assert answers(rows_of(chosen.text)) == answers(rows_of(expected.text))
    assert expected.text != upload(server, CLEAN).text


@pytest.mark.parametrize(
    ("content", "query", "status", "code"),
    [
        (CLEAN, {"task": "gout"}, 422, "unknown_task"),
        (CLEAN, {"decimal": "dot"}, 422, "literal_error"),
        (CLEAN, {"modle": "additive"}, 422, "unknown_parameter"),
        (CLEAN.replace("iop", "ipo"), {}, 422, "unknown_field"),
        ("", {}, 422, "no_rows"),
        (b"PK\x03\x04 cut short", {}, 400, "unreadable_file"),
        ("age,md\n" + "60,-1\n" * (limits.MAX_UPLOAD_ROWS + 1), {}, 413, "too_large"),
    ],
    ids=range(7),
)
def test_a_refusal_is_a_problem_document(server, content, query, status, code):
    response = upload(server, content, **query)
    assert (response.status_code, response.json()["errors"][0]["code"]) == (status, code)


def test_a_form_upload_is_told_how_to_send_the_file(server):
    response = server.client.post("/predict/file?task=glaucoma", files={"file": ("a.csv", CLEAN)})
    assert (response.status_code, "--data-binary" in response.text) == (400, True)


def test_every_template_round_trips(server, catalog):
    for task in (task for task in catalog.tasks.values() if catalog.models[task.name]):
        blank = server.client.get(f"/tasks/{task.name}/template").content
        names = [heading.split()[0] for heading in blank.decode("utf-8-sig").split(",")[1:]]
        case = as_csv([["A-1", *(task.example.get(name, 70) for name in names)]])
        (row,) = rows_of(upload(server, blank + case.encode(), task.name).text)
        assert (row["reference"], row["error"], row["imputed"]) == ("A-1", "", "")
    assert server.client.get("/tasks/gout/template").status_code == 404


def test_each_scored_row_is_in_the_trail_and_replays(tmp_path):
    content = CLEAN.replace("id", "reference", 1).replace("009", "") + "x,510,1,1,1,,\n"
    with serving(tmp_path) as server:
        rows = rows_of(upload(server, content).text)
        exported = clinfer("audit", "export", "--kind", "prediction", "--state", server.state)
    records = [json.loads(line) for line in exported.stdout.splitlines()]
    assert [record["reference"] for record in records] == ["007", "008", "row 4"]
    for record, row in zip(records, rows[:3], strict=True):
        assert (record["route"], record["input"]["md"]) == ("/predict/file", float(row["md"]))
        assert record["result"]["probabilities"]["healthy"] == float(row["probability_healthy"])
    assert clinfer("audit", "replay", "--state", server.state).returncode == 0


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs Linux's /proc")
def test_the_reader_is_replaced_if_it_dies_and_ends_with_the_server(tmp_path):
    def readers():
        lists = Path(f"/proc/{server.process.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()]

    def has_ended(pid):
        try:
            return ") Z" in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return True

    with serving(tmp_path) as server:
        assert readers() == []
        upload(server, CLEAN).raise_for_status()
        assert "polars" not in Path(f"/proc/{server.process.pid}/maps").read_text()
        os.kill(first := readers()[0], signal.SIGKILL)
        eventually(lambda: has_ended(first) and len(os.listdir(f"/proc/{first}/task")) == 1)  # noqa: PTH208
        upload(server, CLEAN).raise_for_status()
        (second,) = readers()
    eventually(lambda: has_ended(second))


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs Linux's /proc")
def test_a_reader_that_dies_at_work_is_not_blamed_on_the_file(tmp_path):
    def has_unread_input(pid):
        with Path(f"/proc/{pid}/fd/0").open("rb") as pipe:
            return select.select([pipe], [], [], 0)[0]

    with serving(tmp_path) as server, ThreadPoolExecutor() as pool:
        upload(server, CLEAN).raise_for_status()
        lists = Path(f"/proc/{server.process.pid}/task").glob("*/children")
        (reader,) = (int(pid) for path in lists for pid in path.read_text().split())
        os.kill(reader, signal.SIGSTOP)
        waiting = pool.submit(upload, server, CLEAN)
        eventually(lambda: has_unread_input(reader))
        os.kill(reader, signal.SIGKILL)
        assert waiting.result().status_code == 503
        assert "The upload reader was ended by SIGKILL" in server.log.read_text()
        upload(server, CLEAN).raise_for_status()
