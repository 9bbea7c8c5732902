"""Makes up labelled tables of any shape, for timing `task init` and `train`."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from sklearn.datasets import make_classification

_WRONG_LABELS = 0.1


@dataclass(frozen=True)
class Shape:
    rows: int
    numbers: int = 0
    categorical: int = 0
    categories: int = 20
    classes: int = 2
    gaps: float = 0.05

    def __str__(self):
        parts = [
            f"{self.rows:,} rows",
            self.numbers and f"{self.numbers} numbers",
            self.categorical and f"{self.categorical} fields of {self.categories} categories",
            self.classes > 2 and f"{self.classes} classes",
        ]
        return ", ".join(filter(None, parts))


def generated_table(shape):
    """Correlated fields, overlapping classes, some wrong labels and gaps, two rows a patient."""
    width, generator = shape.numbers + shape.categorical, np.random.default_rng(0)
    telling = min(12, width)
    x, labels = make_classification(
        shape.rows,
        width,
        n_informative=telling,
        n_redundant=min(width // 3, width - telling),
        n_classes=shape.classes,
        weights=[0.7] if shape.classes == 2 else None,
        flip_y=_WRONG_LABELS,
        random_state=0,
    )
    columns = {f"marker_{at}": (50 + 2 * x[:, at]).round(3) for at in range(shape.numbers)}
    for at in range(shape.numbers, width):
        bands = x[:, at].argsort().argsort() * shape.categories // shape.rows
        names = np.array([f"kind_{n}" for n in generator.permutation(shape.categories)])
        columns[f"finding_{at}"] = names[bands]
    table = pl.DataFrame(columns).select(
        pl.when(pl.Series(generator.random(shape.rows) >= shape.gaps)).then(name)
        for name in columns
    )
    return table.with_columns(
        diagnosis=np.char.add("type_", labels.astype(str)), patient=np.arange(shape.rows) // 2
    )
