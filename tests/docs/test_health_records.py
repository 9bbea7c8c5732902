"""Runs the pages on FHIR, CDS Hooks and HL7 v2 as a reader would."""

import os
import re
import shutil
import subprocess

import pytest

from app.ehr.chart.codemap import load_code_map
from tests.support.manual import DOCS, blocks

PAGES = [DOCS / "fhir.md", DOCS / "cds-hooks.md", DOCS / "hl7-v2.md"]


def joined(language):
    return "".join(text for page in PAGES for text in blocks(page, language))


@pytest.mark.skipif(not all(map(shutil.which, ["curl", "jq"])), reason="It needs curl and jq.")
def test_the_examples_print_what_the_pages_show(server, tmp_path):
    printed = subprocess.check_output(
        ["bash", "-euo", "pipefail", "-c", joined("sh")],
        cwd=tmp_path,
        env=os.environ | {"URL": server.url},
        text=True,
    )
    assert re.fullmatch(re.escape(joined("text").strip()).replace("…", ".*"), printed.strip())


def test_the_example_code_map_loads(tmp_path, catalog):
    [example] = blocks(DOCS / "code-map.md", "toml")
    (path := tmp_path / "codes.toml").write_text(example)
    assert (
        load_code_map(path, catalog).codes["https://hospital.example/codes"]["GHT"].field == "ght"
    )
