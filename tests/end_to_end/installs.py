"""Installs clinfer outside the checkout, in each way that the README names, and uses it.

It needs the package registry and a commit, so .ci/run calls it and pytest does not.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.server import serving

CHECKOUT = Path(__file__).parents[2]

IMPORT_EVERYTHING = """
import importlib, pkgutil
for package in map(importlib.import_module, ("app", "models", "training")):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
"""


def install(source, folder):
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    command = ["uv", "pip", "install", "--quiet", "--python", folder, source]
    subprocess.run(command, cwd=folder, check=True)
    return folder


def run_in_a_clone(clone):
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, clone], check=True)
    own = {"UV_PROJECT_ENVIRONMENT": str(clone / ".venv"), "VIRTUAL_ENV": str(clone / ".venv")}
    command = ["uv", "run", "--quiet", "clinfer", "serve", "--help"]
    subprocess.run(command, cwd=clone, env=os.environ | own, check=True, stdout=subprocess.DEVNULL)
    return clone / ".venv"


def check_install(folder):
    [packages] = folder.glob("lib/*/site-packages")
    assert not [name for name in ("pytest", "playwright", "mypy") if (packages / name).exists()]
    # The tests run beside the test tools, so they cannot see the product lean on one.
    subprocess.run([folder / "bin/python", "-c", IMPORT_EVERYTHING], cwd=folder, check=True)
    program = folder / "bin" / "clinfer"
    with serving(folder, program=program) as server:
        tasks = [task for task in server.client.get("/tasks").json()["tasks"] if task["models"]]
        assert len(tasks) >= 5
        for task in tasks:
            sent = {"task": task["name"], "features": task["example"]}
            assert server.client.post("/predict", json=sent).json()["class"] in task["classes"]
        for page in ("/", "/docs", "/fhir/metadata", "/static/swagger-ui/swagger-ui.css"):
            server.client.get(page).raise_for_status()
    subprocess.run([program, "card", "glaucoma", "--out", "card.html"], cwd=folder, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run(["uv", "build", "--quiet", "--wheel", "-o", scratch, CHECKOUT], check=True)
        check_install(install(next(scratch.glob("*.whl")), scratch / "from-wheel"))
        check_install(install(f"git+{CHECKOUT.as_uri()}", scratch / "from-git"))
        check_install(run_in_a_clone(scratch / "clone"))
    print("clinfer serves when installed from a wheel, from git and by `uv run`.")
