"""Installs clinfer outside the checkout, from a wheel and from git, and asks each to predict.

It needs the package registry and a commit, so .ci/run calls it and pytest does not.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.server import serving

CHECKOUT = Path(__file__).parents[2]


def check_install(source, folder):
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    install = ["uv", "pip", "install", "--quiet", "--python", folder, source]
    subprocess.run(install, cwd=folder, check=True)
    program = folder / "bin" / "clinfer"
    with serving(folder, program=program) as server:
        tasks = [task for task in server.client.get("/tasks").json()["tasks"] if task["models"]]
        assert len(tasks) == 5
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
        check_install(next(scratch.glob("*.whl")), scratch / "from-wheel")
        check_install(f"git+{CHECKOUT.as_uri()}", scratch / "from-git")
    print("clinfer serves when installed from a wheel and from git.")
