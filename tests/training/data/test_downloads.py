import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from tests.support.data import data_file, public
from training.data.downloads import KIM, DataUnavailableError, PublicFile, fetch
from training.data.public import load_public


@pytest.fixture
def nowhere(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "data"


@pytest.fixture
def published(tmp_path):
    (tmp_path / "rows.data").write_bytes(b"1,2\n")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as publisher:
        threading.Thread(target=publisher.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{publisher.server_port}/rows.data"
        yield PublicFile("rows.data", hashlib.sha256(b"1,2\n").hexdigest(), url)
        publisher.shutdown()


def test_a_file_is_downloaded_once(published, nowhere, tmp_path):
    assert fetch(published, nowhere).read_bytes() == b"1,2\n"
    (tmp_path / "rows.data").unlink()
    assert fetch(published, nowhere).read_bytes() == b"1,2\n"


def test_an_edited_file_is_refused_from_either_place(published, nowhere, tmp_path):
    (tmp_path / "rows.data").write_bytes(b"1,3\n")
    with pytest.raises(DataUnavailableError, match="wrong checksum"):
        fetch(published, nowhere)
    with pytest.raises(DataUnavailableError, match="not the published file"):
        fetch(published, tmp_path)


def test_the_error_says_what_to_get_from_where_and_where_to_put_it(published, nowhere):
    for file in (replace(published, url=f"{published.url}.gone"), KIM):
        with pytest.raises(DataUnavailableError) as refusal:
            fetch(file, nowhere)
        assert all(part in str(refusal.value) for part in (file.name, file.url, str(nowhere)))


def test_scikit_learns_wdbc_is_the_published_one(nowhere):
    bundled = load_public("breast-nuclei", nowhere)
    own = load_public("breast-nuclei", data_file("wdbc.data").parent)
    np.testing.assert_array_equal(bundled.values, own.values)
    np.testing.assert_array_equal(bundled.labels, own.labels)


@pytest.mark.parametrize(
    ("task", "rows", "positive", "patients", "set_aside"),
    [
        ("breast-cytology", 699, 241, 645, []),
        ("breast-nuclei", 569, 212, 569, []),
        ("breast-recurrence", 198, 29, 198, []),
        ("mammographic-mass", 961, 445, 961, ["17"]),
        ("glaucoma", 499, 297, 160, ["4", "1"]),
    ],
)
def test_each_cohorts_faults_are_handled(task, rows, positive, patients, set_aside):
    cohort = public(task).cohort()
    assert (cohort.rows, [*cohort.classes.values()][1], cohort.patients) == (
        rows,
        positive,
        patients,
    )
    assert [note.split()[0] for note in cohort.set_aside] == set_aside
