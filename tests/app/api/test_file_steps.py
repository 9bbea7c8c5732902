"""The steps around an upload: its preview, profile, progress, and what it leaves in the trail."""

import json
import socket
from urllib.parse import unquote

import pytest

from app.audit.records import Filter
from app.audit.store import open_store
from tests.support.audit import exported
from tests.support.server import eventually, serving
from tests.support.tables import rows_of

CLINIC = (
    "Patient No;Date;Age;IOP OD;IOP OS;Mean Dev OD;Mean Dev OS;GHT OD;GHT OS;Größe\n"
    "0042;01.11.2025;60;15,0;31;-0,5;-14,2;WNL;außerhalb;groß\n"
)
SETTLED = {"map": ["Mean Dev OD=md", "Mean Dev OS=md"], "value": "ght:außerhalb=outside-limits"}
LINES = {"accept": "application/x-ndjson"}


def post(server, path, content, headers=None, **query):
    query = {"task": "glaucoma", **query}
    return server.client.post(
        f"/predict/file{path}", params=query, content=content, headers=headers
    )


def records(server, **wanted):
    return server.client.post("/predictions/search", json=wanted).json()["results"]


def test_a_preview_has_the_columns_the_questions_and_the_unknown_words(server):
    preview = post(server, "/preview", CLINIC).json()
    iop, loss = preview["columns"][4:6]
    assert (iop["read_as"], iop["side"], iop["values"]) == ("iop", "left", ["31"])
    assert (loss["read_as"], loss["could_be"]) == (None, ["md"])
    assert [question["column"] for question in preview["questions"]] == [6, 7]
    assert preview["questions"] == post(server, "", CLINIC).json()["errors"]
    (word,) = preview["unknown_words"]
    assert (word["field"], word["text"], word["rows"]) == ("ght", "außerhalb", 1)
    settled = post(server, "/preview", CLINIC, **SETTLED).json()
    assert settled["questions"] == settled["unknown_words"] == []
    assert post(server, "/preview", b"%PDF-1.7").status_code == 400


def test_the_response_says_what_was_read_and_the_trail_whose_it_was(server):
    response = post(server, "", CLINIC.replace("0042", "both-0042"), dialect="source", **SETTLED)
    assert "md:left=Mean Dev OS" in response.headers["x-columns-read"].split(", ")
    assert unquote(response.headers["x-columns-unread"]) == "Größe"
    rows = rows_of(response.text, delimiter=";")
    assert response.headers["x-rows-flagged-case"] == str(sum(bool(r["review_case"]) for r in rows))
    stored = {record["side"]: record for record in records(server, patient="both-0042")}
    assert [row["side"] for row in rows] == ["right", "left"]
    for row in rows:
        record, probability = stored[row["side"]], row["probability_glaucoma"].split(",")
        assert record["result"]["probabilities"]["glaucoma"] == float(".".join(probability))
        assert (record["date"], record["reference"]) == ("2025-11-01", "row 2")


def test_the_headers_of_a_wide_file_stay_short(server):
    others = ",".join(f"Überschrift {n}" for n in range(1000))
    response = post(server, "", f"age,md,{others}\n60,-1{',' * 1000}\n")
    assert response.headers["x-columns-unread"].endswith(", ...")
    assert sum(len(name + value) for name, value in response.headers.items()) < 3500


def test_progress_comes_in_lines_before_the_result(server):
    content = "reference,age,md\nA-1,600,-1\n" + "A-2,60,-9\n" * 300
    first, *_, last, end = map(json.loads, post(server, "", content, LINES).text.splitlines())
    assert (first, last) == ({"done": 0, "total": 300}, {"done": 300, "total": 300})
    result = end["result"]
    assert result["csv"] == post(server, "", content).text
    assert (result["failed"], result["classes"]["glaucoma"]["rows"]) == (1, 300)
    (failure,) = result["failures"]
    assert (failure["row"], failure["reference"], failure["errors"][0]["column"]) == (2, "A-1", 2)
    assert post(server, "", CLINIC, LINES).status_code == 422


def test_a_file_whose_every_row_fails(server):
    response = post(server, "", "age,md\n600,-1\n", messages=True)
    assert (response.headers["x-rows-failed"], rows_of(response.text)[0]["class"]) == ("1", "")


def test_the_server_writes_and_reads_the_commands_profile(server):
    options = {"map": ["a=iop"], "class": ["1=glaucoma"], "header_row": 2, "followed_up": True}
    profile = server.client.get("/predict/file/profile", params=options).content
    assert b'class = [\n    "1=glaucoma"' in profile
    assert server.client.post("/predict/file/profile", content=profile).json() == options
    assert server.client.post("/predict/file/profile", content=b"mpa = 1").status_code == 422


@pytest.mark.parametrize("accept", ["text/csv", LINES["accept"]])
def test_a_cancelled_upload_stops_being_stored(tmp_path, accept):
    rows = 150_000
    content = b"reference,age,md\n" + b"early,60,-1\n" * rows + b"last,60,-1\n"
    head = f"POST /predict/file?task=glaucoma HTTP/1.1\r\nhost: localhost\r\naccept: {accept}\r\n"
    with serving(tmp_path) as server:
        with socket.create_connection(("127.0.0.1", server.port)) as caller:
            caller.sendall(f"{head}content-length: {len(content)}\r\n\r\n".encode() + content)
            eventually(lambda: records(server, reference="early", limit=1))
        eventually(lambda: '"route":"/predict/file"' in server.log.read_text())
        assert records(server, reference="last") == []
        assert '"level":"error"' not in server.log.read_text()
    with open_store(server.state, None) as store:
        stored = exported(store, Filter(kind="prediction"))
        [last] = exported(store, Filter(kind="upload_abandoned", task="glaucoma"))
    assert (last["result"]["stored"], last["result"]["cases"]) == (len(stored), rows + 1)
    assert last["result"]["since"] <= stored[0]["time"]


@pytest.mark.parametrize("rows", range(45_000, 90_000, 7_000))
def test_a_cancel_is_seen_however_large_the_bodys_last_piece_is(server, rows):
    content = b"age,md\n" + b"60,-1\n" * rows
    head = "POST /predict/file?task=glaucoma HTTP/1.1\r\nhost: localhost\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=120) as caller:
        caller.sendall(f"{head}content-length: {len(content)}\r\n\r\n".encode() + content)
        caller.shutdown(socket.SHUT_WR)
        assert caller.recv(12) == b"HTTP/1.1 400"
