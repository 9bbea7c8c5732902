"""A real LibreOffice, to save workbooks as people do and to open our results."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Office:
    folder: Path

    def convert(self, path, suffix, german=False):
        """With `german`, a CSV file is opened with semicolons and that locale's numbers."""
        profile = f"-env:UserInstallation={(self.folder / 'profile').as_uri()}"
        # Semicolons, double quotes, UTF-8, from line 1, no column formats, de-DE.
        opening = ["--infilter=CSV:59,34,76,1,,1031"] * german
        command = ["soffice", profile, "--headless", *opening, "--convert-to", suffix]
        environment = os.environ | {"LANG": "de_DE.UTF-8" if german else "C.UTF-8"}
        subprocess.run(
            [*command, "--outdir", self.folder, path],
            check=True,
            capture_output=True,
            env=environment,
        )
        return self.folder / f"{path.stem}.{suffix}"


@pytest.fixture(scope="session")
def office(tmp_path_factory):
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice Calc")
    return Office(tmp_path_factory.mktemp("office"))
