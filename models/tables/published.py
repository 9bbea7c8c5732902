"""The public data sets as their publishers lay them out."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from models.tables.options import refusal
from models.tables.spelling import key
from models.tables.table import Table
from models.tasks.task import Task, find_task

HORIZON_MONTHS = 24
CENSORED = "followed for 24 months or less without recurrence"
_FIELDS = "*"


@dataclass(frozen=True)
class Layout:
    task: str
    columns: list[str]
    """_FIELDS stands for all of the task's fields, in order."""
    labels: tuple[str, str]
    rows: int
    digest: str
    """Of the cells, so that the file is still known after a spreadsheet has saved it."""
    first_codes: dict[str, int] = field(default_factory=dict)
    """Categories that are numbered in the task's order, each with its first number."""
    header: list[str] = field(default_factory=list)
    patient: str | None = None

    @cached_property
    def names(self) -> list[str]:
        at = self.columns.index(_FIELDS)
        return [*self.columns[:at], *find_task(self.task).field_names, *self.columns[at + 1 :]]

    @property
    def label_and_patient(self) -> tuple[int, int | None]:
        return self.names.index("label"), self.names.index(self.patient) if self.patient else None

    def codes(self) -> dict[str, dict[str, str]]:
        coded = [f for f in find_task(self.task).fields if f.name in self.first_codes]
        return {
            f.name: {str(n): name for n, name in enumerate(f.categories, self.first_codes[f.name])}
            for f in coded
        }

    def classes(self, cells: pl.DataFrame) -> pl.Series:
        """Each row's class by name, or CENSORED, or null."""
        names, (negative, positive) = self.names, find_task(self.task).classes
        label = pl.nth(names.index("label")).str.strip_chars().str.to_uppercase()
        named = label.replace_strict(self.labels, [negative, positive], default=None)
        if "months" in names:
            # The time to recurrence, or to the last follow-up. It is never a field.
            months = pl.nth(names.index("months")).str.strip_chars().cast(float, strict=False)
            named = (
                pl.when(named.is_null() | months.is_null())
                .then(None)
                .when(months > HORIZON_MONTHS)
                .then(pl.lit(negative))
                .otherwise(named.replace(negative, CENSORED))
            )
        return cells.select(named).to_series()

    @property
    def patients_are_runs(self) -> bool:
        """Kim's rows have no id, and a run of equal ages is taken to be one patient."""
        return self.patient == "age"


LAYOUTS = {
    layout.task: layout
    for layout in (
        Layout(
            "breast-cytology",
            ["id", _FIELDS, "label"],
            ("2", "4"),
            699,
            "179691c9436fd6ea",
            patient="id",
        ),
        Layout("breast-nuclei", ["id", "label", _FIELDS], ("B", "M"), 569, "e17338d19aa785e2"),
        Layout(
            "breast-recurrence",
            ["id", "label", "months", _FIELDS],
            ("N", "R"),
            198,
            "3e4099de951f0788",
            patient="id",
        ),
        Layout(
            "mammographic-mass",
            [_FIELDS, "label"],
            ("0", "1"),
            961,
            "03258a4bf95f0a27",
            first_codes={"shape": 1, "margin": 1, "density": 1},
        ),
        Layout(
            "glaucoma",
            ["eye", "label", _FIELDS],
            ("0", "1"),
            499,
            "2d0db8dc211f0c0a",
            first_codes={"ght": 0},
            header=[
                *("RL", "glaucoma", "age", "ocular_pressure", "MD", "PSD", "GHT"),
                *("cornea_thickness", "RNFL4.mean"),
            ],
            patient="age",
        ),
    )
}


def digest(cells: pl.DataFrame) -> str:
    """Numbers count by their value, and a gap is a gap however it is marked."""
    text = pl.all().str.strip_chars()
    plain = pl.coalesce(
        text.cast(float, strict=False).cast(str), text.str.extract(r"^([A-Z]{1,2})$")
    )
    return hashlib.sha256(repr(cells.select(plain).rows()).encode()).hexdigest()[:16]


def recognise(
    task: Task, table: Table, first: pl.DataFrame, stated: bool
) -> tuple[Layout | None, bool]:
    """The published layout that a table has, and whether it is the published data itself."""
    # A task drafted from a site's own file may have a shipped task's name.
    layout = None if task.columns.label else LAYOUTS.get(task.name)
    if layout is None or len(table.header) != len(layout.names):
        if stated:
            message = "--published does not fit: the columns are not those of this task's data set."
            raise refusal("bad_option", message)
        return None, False
    if len(first) == layout.rows and digest(first) == layout.digest:
        return layout, True
    if table.has_header:
        alike = list(map(key, table.header)) == list(map(key, layout.header))
    else:
        # A clinic's own codes have the same look, and may run the other way.
        known = layout.classes(first).is_not_null()
        alike = not layout.first_codes and known.sum() * 2 > len(known)
    return (layout if alike or stated else None), False
