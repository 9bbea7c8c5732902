import json
import stat
import subprocess

import pytest

from app.audit.errors import AuditError
from tests.support.audit import MODELS, ids, predictions
from tests.support.server import CLINFER

DAY = 86_400_000_000


def test_export_filters(place, store, small_pages):
    entries = [
        *predictions(1, time_us=0, reference="it's 100%?"),
        *predictions(1, time_us=DAY - 1, caller="lab"),
        *predictions(1, time_us=DAY, task="breast-nuclei"),
        *predictions(1, time_us=2 * DAY, kind="feedback"),
        *predictions(1, time_us=2 * DAY, caller="lab", reference="a\ud800"),
    ]
    store.append(entries, MODELS)
    for options, expected in {
        (): [0, 1, 2, 3, 4],
        ("--since", "1970-01-02"): [2, 3, 4],
        ("--until", "1970-01-02"): [0, 1],
        ("--until", "1970-01-02T00:30+01:00"): [0],
        ("--caller", "lab"): [1, 4],
        ("--caller", "lab", "--since", "1970-01-02T00:00:00Z"): [4],
        ("--task", "breast-nuclei"): [2],
        ("--kind", "feedback"): [3],
        ("--reference", "it's 100%?"): [0],
        ("--reference", "a\ud800"): [4],
        ("--reference", ""): [],
    }.items():
        lines = place.run("audit", "export", *options).stdout.splitlines()
        records = [record for record in map(json.loads, lines) if record["kind"] != "export"]
        assert ids(records) == [entries[n].id for n in expected], options


def test_a_record_is_one_line_and_keeps_its_numbers(place, store):
    store.append(predictions(1, input=b'{\r\n"iop": 1.10, "a": "\\n"\n}'), MODELS)
    [line] = place.run("audit", "export").stdout.splitlines()
    assert "1.10" in line
    assert json.loads(line)["input"] == {"iop": 1.1, "a": "\n"}


@pytest.mark.parametrize("command", ["export", "replay"])
def test_output_that_is_sent_to_a_new_file_is_owner_only(new_place, tmp_path, command):
    place, file = new_place("sqlite"), tmp_path / "records.jsonl"
    with place.open() as store:
        store.append(predictions(1), MODELS)
    with file.open("wb") as output:
        file.chmod(0o644)
        subprocess.run([CLINFER, "audit", command, "--state", place.state], stdout=output)
    assert file.stat().st_size
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_an_ambiguous_date_is_refused(place):
    result = place.run("audit", "export", "--since", "03/04/2026")
    assert result.exit_code == 2
    assert "2026-03-31" in result.stderr


def test_no_reading_command_makes_a_trail(place, tmp_path):
    for command in (
        ("audit", "export"),
        ("audit", "verify"),
        ("audit", "replay"),
        ("audit", "purge", "--older-than", 1),
        ("audit", "backup", tmp_path / "copy"),
        ("keys", "list"),
        ("keys", "revoke", "pacs"),
    ):
        with pytest.raises(AuditError, match="There is no audit trail"):
            place.run(*command)
    assert list(tmp_path.iterdir()) == []
