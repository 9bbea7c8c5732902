"""Runs the integration page as a reader would."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from app.ehr.chart.codemap import load_code_map

PAGE = (Path(__file__).parents[3] / "docs" / "ehr.md").read_text(encoding="utf-8")


def blocks(language):
    found = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
    assert found
    return "".join(found)


@pytest.mark.skipif(not all(map(shutil.which, ["curl", "jq"])), reason="It needs curl and jq.")
def test_the_examples_print_what_the_page_shows(server, tmp_path):
    printed = subprocess.check_output(
        ["bash", "-euo", "pipefail", "-c", blocks("sh")],
        cwd=tmp_path,
        env=os.environ | {"URL": server.url},
        text=True,
    )
    assert re.fullmatch(re.escape(blocks("text").strip()).replace("…", ".*"), printed.strip())


def test_the_example_code_map_loads(tmp_path, catalog):
    (path := tmp_path / "codes.toml").write_text(blocks("toml"))
    assert (
        load_code_map(path, catalog).codes["https://hospital.example/codes"]["GHT"].field == "ght"
    )
