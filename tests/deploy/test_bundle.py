"""The bundle's scripts, with a stand-in for the container engine."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"
ENGINE = """#!/bin/sh
echo "$@" >> "$CALLS"
case $1 in
    save) echo "$4" > "$3" ;;
    load) cat "$3" ;;
esac
"""


@pytest.fixture
def run(tmp_path):
    engine = tmp_path / "engine"
    engine.write_text(ENGINE)
    engine.chmod(0o700)
    settings = os.environ | {"ENGINE": str(engine), "CALLS": str(tmp_path / "calls")}
    return lambda *command: subprocess.run(
        command, cwd=tmp_path, env=settings, umask=0o077, capture_output=True, text=True
    )


@pytest.fixture
def unpacked(tmp_path, run):
    assert "out.tar.gz" in run(DEPLOY / "bundle.sh", "out.tar.gz").stdout
    run("tar", "-xpf", "out.tar.gz").check_returncode()
    return tmp_path / "clinfer"


def test_every_image_and_mounted_file_arrives(run, unpacked):
    loaded = run(unpacked / "deploy/load.sh").stdout.split()
    for compose in (unpacked / "docker-compose.yml", unpacked / "deploy/compose.replicas.yml"):
        for service in yaml.load(compose.read_text(), yaml.BaseLoader)["services"].values():
            if "image" in service:
                loaded.remove(service["image"])
            for source in (v.split(":")[0] for v in service.get("volumes", []) if v[0] == "."):
                assert (compose.parent / source).stat().st_mode & 0o004
    assert not loaded


def test_the_chart_and_the_upgrade_steps_arrive(unpacked):
    assert (unpacked / "deploy/helm/clinfer/templates/_helpers.tpl").exists()
    assert "Upgrade steps" in (unpacked / "CHANGELOG.md").read_text()


def test_a_damaged_bundle_loads_nothing(tmp_path, run, unpacked):
    (unpacked / "images/postgres.tar").write_text("damaged")
    done = run(unpacked / "deploy/load.sh")
    assert done.returncode
    assert "postgres.tar: FAILED" in done.stdout
    assert "load" not in (tmp_path / "calls").read_text()
