import pytest

from tests.support.server import clinfer
from tests.support.tables import EYES, HEADER, as_csv, rows_of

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
    done = clinfer("score", "glaucoma", file, "--out", link)
    assert (done.returncode, file.read_text()) == (1, CLEAN)


def test_a_late_failure_leaves_no_half_result(file):
    file.write_bytes((CLEAN + "x,60,17,-2,3,,540\n" * 40_000).encode() + b"\xff\n")
    (out := file.with_name("out.csv")).write_text("earlier")
    for more in (["--out", out], []):
        done = clinfer("score", "glaucoma", file, "--encoding", "utf-8", *more)
        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr.startswith("clinfer: The file is not all utf-8")
    assert out.read_text() == "earlier"
    assert sorted(file.parent.iterdir()) == [file, out]
