import stat
from pathlib import Path

import pytest

from models.output import together


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write_all(folder, then=lambda: None):
    with together() as drafts:
        for name in ("model", "new", "card"):
            drafts.write(folder / name, b"later")
        then()


@pytest.fixture
def folder(tmp_path):
    for name in ("model", "card"):
        (tmp_path / name).write_text("earlier")
        (tmp_path / name).chmod(0o604)
    return tmp_path


def test_files_arrive_together_with_the_permissions_of_those_replaced(folder):
    write_all(folder)
    assert contents(folder) == dict.fromkeys(["model", "new", "card"], "later")
    assert stat.S_IMODE((folder / "model").stat().st_mode) == 0o604


def test_a_failure_while_writing_changes_nothing(folder):
    with pytest.raises(ZeroDivisionError):
        write_all(folder, lambda: 1 / 0)
    assert contents(folder) == {"model": "earlier", "card": "earlier"}


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_between_two_files_puts_the_first_back(folder, monkeypatch, failure):
    def replace(draft, path, real=Path.replace):
        if path.name == "card":
            raise failure
        real(draft, path)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(failure):
        write_all(folder)
    assert contents(folder) == {"model": "earlier", "card": "earlier"}
    assert stat.S_IMODE((folder / "model").stat().st_mode) == 0o604
