"""Runs a command in this process, with a short cross-validation."""

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from tests.support.population import QUICK
from training.evaluation.cross_validation import Protocol


def run(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Protocol, "suited_to", lambda data: QUICK)
        result = CliRunner().invoke(
            cli, [*map(str, arguments)], env={"CLINFER_JOBS": "1"}, catch_exceptions=False
        )
    assert result.exit_code == 0, result.output
    return result.stdout
