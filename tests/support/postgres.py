"""A real, throwaway PostgreSQL on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

PASSWORD = "made-up-password"


def _programs():
    """The folder of a whole installation. One on PATH may hold only some links into it."""
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else []
    found += sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    return next((p.parent for p in found if (p.parent / "postgres").exists()), None)


class Postgres:
    def __init__(self, programs, folder):
        self.programs = programs
        self.data = folder / "data"
        self._folder = folder
        self._numbers = itertools.count()
        self._user = "nobody" if os.getuid() == 0 else None  # It refuses to run as root.
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
            shutil.chown(folder / "password", self._user)
        options = "-U clinfer -A password --pwfile password -E UTF8 --no-locale --no-sync"
        self._run("initdb", *options.split())
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\n")
            settings.write("unix_socket_directories = ''\nwal_recycle = off\n")

    def _run(self, program, *arguments, check=True):
        command = [self.programs / program, "-D", self.data, *arguments]
        done = subprocess.run(command, user=self._user, cwd=self._folder, capture_output=True)
        assert not (check and done.returncode), done.stderr.decode()
        return done.returncode == 0

    def start(self):
        if not self._run("pg_ctl", "status", check=False):
            self._run("pg_ctl", "start", "-w", "-l", "log")

    def stop(self, mode="fast"):
        """Mode 'immediate' is a crash: the next start recovers from the write-ahead log."""
        if self._run("pg_ctl", "status", check=False):
            self._run("pg_ctl", "stop", "-w", "-m", mode)

    def url(self, database):
        return f"postgresql://clinfer:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        """The URL of an empty database."""
        return self.url(self._create("DATABASE", options))

    def new_schema(self):
        """The URL of an empty schema, which is much quicker to make and remove."""
        return f"{self.url('postgres')}?options=-csearch_path%3D{self._create('SCHEMA')}"

    def _create(self, kind, options=""):
        name = f"trail_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE {kind} {name} {options}")
        return name


@contextmanager
def running_postgres(parent=None):
    """Its files go in a new folder under `parent`, which other users must be able to enter."""
    if not (programs := _programs()):
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory(prefix="clinfer-postgres-", dir=parent) as folder:
        server = Postgres(programs, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop("immediate")


@pytest.fixture(scope="session")
def postgres():
    """A test that stops it must start it again."""
    with running_postgres() as server:
        yield server
