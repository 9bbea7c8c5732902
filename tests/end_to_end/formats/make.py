"""Writes the archive of what this release stores. Run it once, when a release is made.

    python -m tests.end_to_end.formats.make /srv/clinfer

The folder must be new. The trail names it, so choose one that says nothing of your machine. Every
case is made up.
"""

import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np

from benchmarks.generated import Shape, generated_table
from models.store.catalog import SHIPPED_MODELS, model_files
from models.tasks.task import load_task
from tests.support.follow_up import followed
from tests.support.server import clinfer, serving
from tests.support.tables import as_csv

# With those that are trained here, one of each kind of scorer.
SHIPPED = [
    "breast-nuclei/fish-forest",
    "breast-nuclei/h-svm",
    "breast-prognosis/additive",
    "glaucoma/additive",
    "glaucoma/kmeans-tree",
    "mammographic-mass/centroid-cosine",
    "mammographic-mass/kmeans-knn-svm",
]
CODE_MAP = """
[codes."https://hospital.example/codes"]
IOP-R = { field = "iop", side = "right", unit = "mm[Hg]" }
SIZE = { field = "tumor_size", any_organ = true }

[values.ght."https://hospital.example/codes"]
G3 = "outside-limits"

[sites."https://hospital.example/codes"]
OS = { side = "left", organ = "eye" }

[unit_texts]
Torr = "mm[Hg]"

[organ_words]
eye = ["Auge"]
"""
SIGN_IN = """
issuer = "https://login.hospital.example"
client_id = "clinfer"

[groups]
eye-clinic = ["outcomes"]
"""


def run(*arguments):
    done = clinfer(*arguments, env={"LOGNAME": "admin"})
    assert done.returncode == 0, done.stderr
    return done.stdout


def train_with_a_horizon(folder):
    data, table, task = followed(300), folder / "relapse.csv", folder / "relapse.toml"
    labels = np.array(data.task.classes)[data.labels]
    rows = zip(*data.values.T, labels, (data.months * 30.4).round(), strict=True)
    table.write_text(as_csv([[*data.task.field_names, "state", "fu"], *rows]))
    reading = ["--unit", "fu=days"]
    horizon = ["--label", "state", "--positive", "event", "--horizon", 60, "--months", "fu"]
    run("task", "init", table, *horizon, *reading, "--name", "relapse", "--out", task)
    training = ["train", task, "--data", table, *reading]
    run(*training, "--out", folder / "models", "--save-profile", folder / "profile.toml")
    run(*training, "--out", folder / "added", "--model", "boosted", "--name", "trees")


def train_with_many_columns(folder):
    """Such a model fills gaps in another way."""
    table, task = folder / "wide.csv", folder / "wide.toml"
    generated_table(Shape(200, numbers=3, categorical=6, categories=12)).write_csv(table)
    labels = ["--label", "diagnosis", "--positive", "type_1", "--patient", "patient"]
    run("task", "init", table, *labels, "--name", "wide", "--out", task)
    run("train", task, "--data", table, "--model", "additive", "--out", folder / "models")
    table.unlink()


def use_the_service(folder):
    state = ["--state", folder / "state"]
    run("models", "add", folder / "added", "--models", folder / "models", *state)
    run("models", "promote", "relapse", "trees", "--models", folder / "models", *state)
    key = run("keys", "add", "clinic", "--allow", "outcomes", *state).strip()
    (folder / "key").write_text(key)
    with serving(folder, "--models", folder / "models") as server:
        server.client.headers["x-api-key"] = key

        def post(path, **sent):
            return server.client.post(path, json=sent).raise_for_status().json()

        def predict(task, **sent):
            example = server.client.get(f"/tasks/{task}").json()["example"]
            return post("/predict", task=task, features=dict([*example.items()][1:]), **sent)

        predict("glaucoma", patient="erased")
        for path in model_files(folder / "models"):
            predict(path.parent.name, model=path.stem)
        whose = {"patient": "P1", "side": "left", "lesion": "1", "date": "2020-01-15"}
        answer = predict("relapse", groups={"clinic": "north"}, **whose)
        outcome = {"prediction": answer["id"], "label": "event", "months": 14}
        assert "id" in post("/outcomes", task="relapse", outcomes=[outcome])["results"][0]
    (folder / "server.log").unlink()
    run("audit", "erase", "--patient", "erased", "--yes", *state)
    (folder / "anchor").write_text(run("audit", "verify", *state))
    run("audit", "backup", folder / "backup.db", *state)


def main(folder):
    folder.mkdir()
    for name in SHIPPED:
        (copy := folder / "models" / f"{name}.json").parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(SHIPPED_MODELS / f"{name}.json", copy)
    (folder / "task.toml").write_text(run("task", "show", "glaucoma"))
    assert load_task(folder / "task.toml").name == "glaucoma"
    (folder / "codes.toml").write_text(CODE_MAP)
    (folder / "sign-in.toml").write_text(SIGN_IN)
    train_with_a_horizon(folder)
    train_with_many_columns(folder)
    use_the_service(folder)
    for card in folder.rglob("*.html"):
        card.unlink()
    shutil.make_archive(Path(__file__).parent / version("clinfer"), "zip", folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
