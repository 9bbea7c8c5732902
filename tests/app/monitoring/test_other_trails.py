import json
import shutil
from pathlib import Path

import pytest

from models.errors import ClinferError
from models.store.catalog import Catalog
from tests.support.audit import exported
from tests.support.clinic import Clinic
from tests.support.data import as_cases
from tests.support.population import QUICK, THREE_CLASSES, cohort
from training.train import train

RELEASED = Path(__file__).parents[2] / "end_to_end" / "formats" / "0.1.0.zip"


def test_the_first_releases_records_are_cases_and_take_outcomes(new_place, tmp_path):
    place = new_place("sqlite")
    shutil.unpack_archive(RELEASED, tmp_path / "old")
    shutil.move(tmp_path / "old" / "state", place.state)
    with place.open(upgrade=False) as store:
        records = [record for record in exported(store) if record["kind"] == "prediction"]
    task = records[0]["task"]
    rows = [f"{r['id']},{r['result']['class']}" for r in records if r["task"] == task]
    (tmp_path / "outcomes.csv").write_text("\n".join(["prediction,label", *rows]))
    assert place.run("outcomes", "import", task, tmp_path / "outcomes.csv").exit_code == 0
    report = json.loads(place.run("monitor", task, "--json").stdout)
    assert report["predictions"] == len(rows)
    assert report["cases_with_outcome"] == report["cases"] == len(rows) - report["second_opinions"]
    assert report["local"]["overall"]["accuracy"]["value"] == 1
    assert place.run("outcomes", "export", task, "--out", tmp_path / "cases.csv").exit_code == 0


def test_a_sites_own_task_of_three_classes_needs_no_folder_of_models(new_place, tmp_path):
    place, task, mix = new_place("sqlite"), THREE_CLASSES, (0.4, 0.3, 0.3)
    model = train(cohort(300, 0, mix, task=task), "additive", protocol=QUICK, jobs=1).model
    live = cohort(300, 1, mix, task=task)
    with place.open() as store:
        models = Catalog({task.name: model.task}, {task.name: {"additive": model}})
        clinic = Clinic(place, store, task.name, models)
        with pytest.raises(ClinferError, match="no prediction for this task"):
            clinic.monitor()
        answers = clinic.ask(*({"features": case} for case in as_cases(task, live.values)))
        labels = [task.classes[min(label * 2, 2)] for label in live.labels]  # None is mild.
        pairs = zip(answers, labels, strict=True)
        clinic.tell(*({"prediction": answer["id"], "label": label} for answer, label in pairs))
        titles = {alarm["title"] for alarm in clinic.monitor()["alarms"]}
    assert {"The risk of mild is overstated", "The risk of severe is understated"} <= titles
    assert place.run("monitor", task.name, "--html", tmp_path / "report.html").exit_code == 0
