"""Reads other hospitals' public cohorts. They are for validation only: fit nothing on them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from python_calamine import CalamineWorkbook

from models.errors import InputError
from models.tasks.task import Task
from models.tasks.validation import Validator
from training.data import downloads
from training.data.dataset import Dataset, Origin


@dataclass(frozen=True)
class OutsideCohort:
    task: str
    file: downloads.PublicFile
    origin: Origin
    read: Callable[[Path], pl.DataFrame]
    """Gives `patient`, `label`, and fields as a caller would send them."""

    def load(self, task: Task, folder: Path | None = None) -> Dataset:
        table = self.read(downloads.fetch(self.file, folder))
        validator = Validator(task)
        checked = validator.read(table.drop("patient", "label").to_dicts())
        # Rows with too few fields stay, to be counted as any labelled file's are.
        faults = [f for row in checked.faults.values() for f in row if f.code != "too_few_features"]
        if faults:
            raise InputError(faults)
        labels = np.array([task.classes.index(name) for name in table["label"]])
        patients = np.unique(table["patient"].to_numpy(), return_inverse=True)[1]
        return Dataset(
            task, checked.values, labels, patients, self.origin, self.file.sha256, [], checked.given
        )


def _sheet(path: Path, name: str) -> pl.DataFrame:
    """Every cell as text, the header's too."""
    with CalamineWorkbook.from_path(path) as workbook:
        rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
    return pl.DataFrame([[str(cell) for cell in row] for row in rows], orient="row")


def _budapest(path: Path) -> pl.DataFrame:
    fields = pl.read_csv(path, columns=["PATIENT ID", "EYE ID", "MD", "sLV", "GLAUCOMATOUS"])
    return fields.unique(["PATIENT ID", "EYE ID"], keep="first", maintain_order=True).select(
        patient="PATIENT ID",
        label=pl.col("GLAUCOMATOUS").replace_strict({0: "healthy", 1: "glaucoma"}),
        md=-pl.col("MD"),
        psd="sLV",
    )


def _grape(path: Path) -> pl.DataFrame:
    # By position, since the header is two rows with merged cells.
    columns = {"patient": 0, "age": 2, "iop": 4, "cct": 5}
    columns |= {"rnfl_superior": 12, "rnfl_inferior": 14, "rnfl_temporal": 15}
    cells = _sheet(path, "Baseline")
    numbers = {name: pl.nth(at).replace("/", None).cast(float) for name, at in columns.items()}
    return cells[2:].select(**numbers, label=pl.lit("glaucoma"))


def _cdd_cesm(path: Path) -> pl.DataFrame:
    cells = _sheet(path, "mass_description")
    views = cells[1:].rename(cells.row(0, named=True))
    single = views.filter(pl.col("Single/Multiple") == "Single")

    def named(heading: str, categories: dict[str, str]) -> pl.Expr:
        """By the one of these words that the free text holds. With none, it is a gap."""
        word = pl.col(heading).str.to_lowercase().str.extract(f"({'|'.join(categories)})")
        return word.replace(categories)

    margins = {name: name for name in ("circumscribed", "microlobulated", "obscured")}
    margins |= {"indistinct": "ill-defined", "speculated": "spiculated"}
    density = named("Mass density/enhancement pattern", {"high": "high", "equal": "iso"})
    is_mixed = pl.col("Mass density/enhancement pattern").str.starts_with("Mixed")
    return single.unique(["Patient_ID", "Side"], keep="first", maintain_order=True).select(
        patient="Patient_ID",
        label=pl.col("Pathology Classification/ Follow up").str.to_lowercase(),
        # "4$2" grades two findings of one breast.
        birads=pl.col("BIRADS").str.split("$").list.eval(pl.element().cast(float)).list.max(),
        age=pl.col("Age").cast(float),
        shape=named("Mass shape", {name: name for name in ("round", "oval", "irregular")}),
        margin=named("Mass margin", margins),
        density=pl.when(~is_mixed).then(density),
    )


OUTSIDE_COHORTS = [
    OutsideCohort(
        "glaucoma",
        downloads.BUDAPEST,
        Origin(
            "Budapest",
            "PLoS ONE, doi:10.1371/journal.pone.0206081",
            "Kucur, Holló and Sznitman, 2018",
            "GPL-3.0",
            [
                "Early glaucoma and controls, by each eye's first visual field.",
                "It has only MD and PSD: no OCT, pressure, age or hemifield result.",
                "The perimeter is an Octopus. Its mean defect, with the sign changed, stands in "
                "for MD, and its sLV for PSD.",
            ],
            is_public=True,
        ),
        _budapest,
    ),
    OutsideCohort(
        "glaucoma",
        downloads.GRAPE,
        Origin(
            "GRAPE, Hangzhou",
            "figshare, doi:10.6084/m9.figshare.c.6406319",
            "Huang and others, 2023",
            "CC0",
            [
                "Every eye has glaucoma, so it shows only how much is found. The patients are "
                "younger than the training cohort's, and their pressures are lower.",
                "It has age, pressure, corneal thickness and OCT, but no MD, PSD or hemifield "
                "result.",
            ],
            is_public=True,
        ),
        _grape,
    ),
    OutsideCohort(
        "mammographic-mass",
        downloads.CDD_CESM,
        Origin(
            "CDD-CESM, Cairo",
            "doi:10.7937/29kw-ae92",
            "Khaled and others, 2022",
            "CC BY 4.0",
            [
                "Breasts with a single mass, each by its first view. A breast with several "
                "findings has the highest of their BI-RADS grades.",
                "The descriptors are free text. One that fits no category is a gap.",
                "Some benign labels come from follow-up, not from biopsy.",
            ],
            is_public=True,
        ),
        _cdd_cesm,
    ),
]


def load_outside(task: Task, folder: Path | None = None) -> list[Dataset]:
    return [cohort.load(task, folder) for cohort in OUTSIDE_COHORTS if cohort.task == task.name]
