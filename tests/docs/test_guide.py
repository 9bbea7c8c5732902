"""Follows the guide in one shell, as a reader would.

A block marked `sh` is run, and the `text` block after it is what it must print. A block marked
`console` needs the internet or a container engine, so it is only checked against other pages.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.manual import DOCS, blocks, fences
from tests.support.server import CLINFER, environment

GUIDE = DOCS / "guide.md"
NEXT_BLOCK, FAILED = "--- next block ---", "--- a command failed ---"


def steps():
    """Each block of commands, with what the guide says that it prints."""
    return [
        (commands, shown if next_language == "text" else "")
        for (language, commands), (next_language, shown) in pairwise([*fences(GUIDE), ("", "")])
        if language == "sh"
    ]


def run_in_one_shell(commands, folder):
    """What each block printed."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    script = f"set -uo pipefail; trap 'echo {FAILED}' ERR\n" + f"echo {NEXT_BLOCK}\n".join(commands)
    path = f"{Path(CLINFER).parent}{os.pathsep}{os.environ['PATH']}"
    with (transcript := folder / "transcript").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-c", script.replace(":8000", f":{port}")],
            cwd=folder,
            env=environment({"PATH": path, "CLINFER_PORT": port, "CLINFER_JOBS": "1"}),
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            shell.wait(timeout=900)
        finally:
            with suppress(ProcessLookupError):  # A server that the guide failed to stop.
                os.killpg(shell.pid, signal.SIGKILL)
    return transcript.read_text(encoding="utf-8").split(NEXT_BLOCK)


def first_line_not_printed(shown, printed):
    """The shown lines must come in their order, though others may come between them."""
    remaining = (line.strip() for line in printed.splitlines())
    for line in shown.splitlines():
        pattern = re.escape(line.strip()).replace("…", ".*")
        if line != "…" and not any(re.fullmatch(pattern, candidate) for candidate in remaining):
            return line
    return None


@pytest.mark.skipif(not all(map(shutil.which, ["curl", "jq"])), reason="It needs curl and jq.")
def test_every_command_prints_what_the_guide_shows(tmp_path):
    (tmp_path / "docs").symlink_to(DOCS)
    transcripts = run_in_one_shell([commands for commands, _ in steps()], tmp_path)
    for (commands, shown), printed in zip(steps(), transcripts, strict=True):
        assert (FAILED in printed) == shown.startswith("clinfer: "), commands + printed
        assert first_line_not_printed(shown, printed) is None, commands + printed
    assert not (tmp_path / "practice").exists()


def test_each_command_for_a_container_is_run_here_or_given_by_the_deployment_page():
    run_here = "".join(commands for commands, _ in steps())
    deployment = "".join(blocks(DOCS / "deployment.md", "sh")).replace("trained", "candidates")
    [outline] = [block for block in blocks(GUIDE, "console") if "docker" in block]
    for line in outline.splitlines():
        assert line in deployment or line.removeprefix("docker compose exec clinfer ") in run_here
