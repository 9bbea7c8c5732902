"""A real `clinfer serve`, on a free loopback port."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import typer
from prometheus_client.parser import text_string_to_metric_families

CLINFER = str(Path(sys.executable).with_name("clinfer"))


def environment(extra=None):
    """Without the developer's own settings, but for where the public data is."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("CLINFER_") or "_DIR" in k}
    return kept | {"CLINFER_STATE": f"{os.devnull}/no-store"} | (extra or {})


def clinfer(*arguments, env=None):
    command = [CLINFER, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=environment(env), timeout=600
    )


def variables(*names):
    """The environment variables that the command of this name reads, or that any does."""
    from app.cli.main import cli

    command = typer.main.get_command(cli)
    for name in names:
        command = command.commands[name]
    read = {option.envvar for option in command.params if option.envvar}
    return read.union(*(variables(*names, name) for name in getattr(command, "commands", ())))


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


@dataclass
class Server:
    url: str
    state: Path
    process: subprocess.Popen
    client: httpx.Client
    log: Path

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])

    def metric(self, name, **labels):
        """The sum of its samples that have these labels."""
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        samples = [it for family in families for it in family.samples if it.name == name]
        return sum(it.value for it in samples if labels.items() <= it.labels.items())

    def add_key(self, name):
        """A new key, once the server accepts it and demands one."""
        key = clinfer("keys", "add", name, "--state", self.state).stdout.strip()
        eventually(lambda: httpx.get(f"{self.url}/tasks").status_code == 401)
        eventually(lambda: self.client.get("/tasks", headers={"x-api-key": key}).is_success)
        return key


@contextmanager
def serving(folder, *arguments, program=CLINFER, env=None):
    """Serves with `folder`/state as the state folder, and logs to `folder`/server.log."""
    state, log = folder / "state", folder / "server.log"
    command = [program, "serve", "--port", "0", "--state", state, *map(str, arguments)]
    with (
        log.open("ab") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment(env)
        ) as process,
    ):
        try:
            address = re.search(r"(http://\S+)/docs", process.stdout.readline())
            assert address, log.read_text()
            with httpx.Client(base_url=address[1], timeout=120) as client:
                client.get("/health/live").raise_for_status()
                yield Server(address[1], state, process, client, log)
        finally:
            process.terminate()
