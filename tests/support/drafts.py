"""A task drafted from a made-up table, with that table as the task reads it."""

import numpy as np

from models.tables.options import ReadOptions
from tests.support.tables import as_csv
from training.data.labelled import read_labelled
from training.drafting.draft import Hints, draft_task
from training.drafting.text import summary, task_file

ROWS = 120


def ordinary(patients=ROWS):
    """Three measurements and a label. A patient's rows are alike, and stand together."""
    generator = np.random.default_rng(0)
    patient = np.arange(ROWS) * patients // ROWS
    z = generator.normal(size=(patients, 3))[patient] + generator.normal(0, 0.05, (ROWS, 3))
    hb, mcv, sodium = (z * [1.4, 6, 3] + [13, 88, 140]).round(1).T
    return {"hb": hb, "mcv": mcv, "sodium": sodium, "Result": np.where(patient % 3, "no", "yes")}


class Drafted:
    def __init__(self, path, label="Result", options=None, **hints):
        self.draft = draft_task(path, Hints(label, **hints), options or ReadOptions())
        self.text, self.task = task_file(self.draft, "drafted")
        self.summary, self.path = "\n".join(summary(self.draft)), path

    @classmethod
    def of(cls, folder, columns, label="Result", **hints):
        path = folder / "clinic.csv"
        path.write_text(as_csv([columns, *zip(*columns.values(), strict=True)]), encoding="utf-8")
        return cls(path, label, **hints)

    @property
    def data(self):
        """Read with no option."""
        return read_labelled(self.task, self.path)

    def values(self, name):
        return self.data.values[:, self.task.field_names.index(name)]
