"""Every test that takes `place` or `store` runs on both databases."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.audit.store import open_store
from app.cli.main import cli
from tests.support.browser import chromium


@dataclass
class Place:
    state: Path
    url: str | None

    def open(self, **options):
        return open_store(self.state, self.url, **options)

    def run(self, *arguments):
        """Run a command here. A ClinferError is raised, not printed."""
        settings = {"CLINFER_STATE": str(self.state), "CLINFER_AUDIT": self.url}
        return CliRunner(env=settings).invoke(cli, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def new_place(request, tmp_path):
    numbers = itertools.count()

    def make(database):
        url = request.getfixturevalue("postgres").new_schema() if database != "sqlite" else None
        return Place(tmp_path / f"state {next(numbers)} ?#%", url)

    return make


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, new_place):
    return new_place(request.param)


@pytest.fixture
def store(place):
    with place.open() as opened:
        yield opened


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr("app.audit.records._WINDOW", 4)


@pytest.fixture
def small_spans(monkeypatch):
    monkeypatch.setattr("app.audit.index.SPAN", 8)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running
