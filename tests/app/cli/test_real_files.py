"""Two clinics' workbooks go through `evaluate` as they are, with options alone."""

import json

from tests.support.data import data_file
from tests.support.server import clinfer

GRAPE = """
sheet = "Baseline"
map = [
    "Category of Glaucoma=label",
    "OCT RNFL thickness S=rnfl_superior",
    "OCT RNFL thickness I=rnfl_inferior",
    "OCT RNFL thickness T=rnfl_temporal",
]
class = ["OAG=glaucoma", "ACG=glaucoma"]
missing = ["/"]
absent = ["md", "psd"]
"""


def test_grape_with_a_profile(tmp_path):
    command = ["evaluate", "glaucoma", data_file("grape.xlsx"), "--json"]
    asked = clinfer(*command, "--sheet", "Baseline").stderr
    assert "OCT RNFL thickness Mean: Is not rnfl_sit_mean" in asked
    assert "MD=md" not in asked
    (profile := tmp_path / "grape.toml").write_text(GRAPE)
    done = clinfer(*command, "--profile", profile)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["local"]["overall"]["rows"] == 244


def test_cdd_cesm_with_options():
    command = ["evaluate", "mammographic-mass", data_file("cdd-cesm.xlsx"), "--json"]
    command += ["--sheet", "mass_description", "--map", "Pathology Classification/ Follow up=label"]
    assert "Breast density (ACR): Is not density" in clinfer(*command).stderr
    command += ["--map", "Mass density/enhancement pattern=density", "--skip-bad-rows"]
    done = clinfer(*command, "--value", "margin:Speculated=spiculated", "--missing", "_")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["local"]["overall"]["rows"] == 189
