"""The README's request gets the response that it shows."""

import json
import shutil
import subprocess

import pytest

from tests.support.manual import ROOT, blocks

README = ROOT / "README.md"
VARYING = ("id", "model_version", "latency_ms")


def loosely(shown):
    """Numbers may move a little when the shipped models are rebuilt. Words may not."""
    if isinstance(shown, dict):
        return {key: loosely(value) for key, value in shown.items()}
    return pytest.approx(shown, abs=0.05, rel=0.05) if isinstance(shown, float) else shown


@pytest.mark.skipif(not shutil.which("curl"), reason="It needs curl.")
def test_the_request_gets_the_response_that_is_shown(server):
    [request], [response] = blocks(README, "sh"), blocks(README, "json")
    command = request.replace("http://127.0.0.1:8000", server.url)
    answer = json.loads(subprocess.check_output(["bash", "-c", command]))
    shown = json.loads(response)
    for key in VARYING:
        assert type(answer.pop(key)) is type(shown.pop(key))
    assert answer == loosely(shown)
