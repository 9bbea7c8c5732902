import os
import signal
import stat
import subprocess

import openpyxl
import pytest

from tests.support.server import CLINFER, clinfer, environment, eventually
from tests.support.tables import EYES, HEADER, as_csv, as_xlsx, rows_of

CLEAN = as_csv([HEADER, *EYES])


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "eyes.csv").write_text(CLEAN)
    return path


def test_the_table_goes_to_standard_output_and_the_summary_beside_it(file):
    file.write_text(CLEAN.replace("iop", "tension"))
    done = clinfer("score", "glaucoma", file, "--map", "tension=iop")
    assert done.returncode == 0
    added = "class probability_healthy probability_glaucoma review imputed model_version error"
    added += " threshold review_case"
    assert list(rows_of(done.stdout)[0])[len(HEADER) :] == added.split()
    assert "3 rows: 3 scored, 0 failed." in done.stderr
    assert "imputed in every row: rnfl_sit_mean." in done.stderr


def test_failed_rows_are_counted_and_set_the_status(file):
    file.write_text(CLEAN.replace(",51,", ",510,"))
    done = clinfer("score", "glaucoma", file, "--out", out := file.with_name("out.csv"))
    assert (done.returncode, done.stdout) == (3, "")
    assert "3 rows: 2 scored, 1 failed." in done.stderr
    assert [bool(row["error"]) for row in rows_of(out.read_text())] == [False, True, False]


def test_the_input_is_never_overwritten(file):
    (link := file.with_name("link.csv")).symlink_to(file)
    done = clinfer("score", "glaucoma", file, "--out", link, "--overwrite")
    assert (done.returncode, file.read_text()) == (1, CLEAN)


def test_a_late_failure_leaves_no_half_result(file):
    file.write_bytes((CLEAN + "x,60,17,-2,3,,540\n" * 40_000).encode() + b"\xff\n")
    (out := file.with_name("out.csv")).write_text("earlier")
    for more in (["--out", out, "--overwrite"], []):
        done = clinfer("score", "glaucoma", file, "--encoding", "utf-8", *more)
        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr.startswith("clinfer: The file is not all utf-8")
    assert out.read_text() == "earlier"
    assert sorted(file.parent.iterdir()) == [file, out]


def test_a_profile_keeps_the_options_for_next_month(file):
    file.write_text(CLEAN.replace("iop", "tension").replace("14.5", "n.d.").replace(",", ";"))
    profile, command = file.with_name("clinic.toml"), ["score", "glaucoma", file]
    assert clinfer(*command, "--save-profile", profile).returncode == 1
    assert not profile.exists()
    options = ["--map", "tension=iop", "--missing", "n.d.", "--decimal", "point", "--header-row", 1]
    first = clinfer(*command, *options, "--save-profile", profile)
    assert first.returncode == 0
    assert "iop from 'tension'" in first.stderr
    assert clinfer(*command, "--profile", profile).stdout == first.stdout
    refused = clinfer(*command, *options, "--save-profile", file, "--overwrite")
    assert "is not a profile" in refused.stderr


@pytest.mark.parametrize("dialect", ["source", "semicolon"])
def test_the_result_opens_in_a_german_spreadsheet(file, office, dialect):
    file.write_text(CLEAN.replace(",", ";").replace(".", ",").replace("007", "Müller"))
    if dialect == "semicolon":
        file.write_bytes(as_xlsx([HEADER, ["Müller", *EYES[0][1:]], *EYES[1:]]))
    out = file.with_name("out.csv")
    assert clinfer("score", "glaucoma", file, "--dialect", dialect, "--out", out).returncode == 0
    header, *rows = openpyxl.load_workbook(office.convert(out, "xlsx", german=True)).active.values
    expected = rows_of(clinfer("score", "glaucoma", file).stdout)
    assert list(header) == list(expected[0])
    assert (rows[0][0], rows[1][2]) == ("Müller", 14.5)
    for name in ("probability_glaucoma", "threshold"):
        numbers = [row[header.index(name)] for row in rows]
        assert numbers == pytest.approx([float(row[name]) for row in expected])


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_result_is_private_and_is_replaced_only_on_request(file):
    command = ["score", "glaucoma", file, "--out", out := file.with_name("out.csv")]
    assert (clinfer(*command).returncode, mode(out)) == (0, 0o600)
    out.write_text("earlier")
    out.chmod(0o640)
    refused = clinfer(*command)
    assert (refused.returncode, out.read_text()) == (1, "earlier")
    assert "--overwrite" in refused.stderr
    assert clinfer(*command, "--overwrite").returncode == 0
    assert (len(rows_of(out.read_text())), mode(out)) == (3, 0o640)


def waiting_for_rows(folder, *before):
    """`score`, held with its draft open by a pipe that has no rows yet."""
    os.mkfifo(pipe := folder / "eyes.csv")
    command = [*before, CLINFER, "score", "glaucoma", pipe, "--out", folder / "out.csv"]
    process = subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL)
    rows = pipe.open("w")
    (draft,) = eventually(lambda: list(folder.glob(".*.part")))
    return process, rows, draft


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_command_leaves_no_draft(tmp_path, stop):
    process, rows, draft = waiting_for_rows(tmp_path)
    with process, rows:
        draft_mode = mode(draft)
        process.send_signal(stop)
    assert [path.name for path in tmp_path.iterdir()] == ["eyes.csv"]
    assert (process.returncode, draft_mode) == (128 + stop, 0o600)


def test_nohup_still_shields_a_command(tmp_path):
    process, rows, _ = waiting_for_rows(tmp_path, "nohup")
    with process, rows:
        process.send_signal(signal.SIGHUP)
        rows.write(CLEAN)
    assert process.returncode == 0
