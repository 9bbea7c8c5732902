"""Reads other hospitals' public cohorts. They are for validation only: fit nothing on them."""

from pathlib import Path

import polars as pl
from python_calamine import CalamineWorkbook

from models.record import Floats
from models.tasks.task import Task
from training.data import downloads
from training.data.cohort import PublicCohort, operated_women
from training.data.dataset import Dataset, Origin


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


def _gbsg(path: Path) -> pl.DataFrame:
    return operated_women(pl.read_csv(path), pl.col("status") == 1, pl.col("rfstime"))


def nottingham_index_of_gbsg() -> Floats:
    """By row. It takes the size in centimetres, which the task's field has only in bands."""
    nodes = pl.col("nodes")
    stage = 1 + (nodes >= 1).cast(int) + (nodes >= 4).cast(int)
    index = (0.2 * pl.col("size") / 10 + stage + pl.col("grade")).round(2)
    return pl.read_csv(downloads.fetch(downloads.GBSG)).select(index).to_series().to_numpy()


OUTSIDE_COHORTS = [
    PublicCohort(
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
    PublicCohort(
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
    PublicCohort(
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
    PublicCohort(
        "breast-prognosis",
        downloads.GBSG,
        Origin(
            "German Breast Cancer Study Group",
            "R's survival package, data set gbsg",
            "Schumacher and others, 1994; Royston and Altman, 2013",
            "LGPL-2 or later",
            [
                "A trial of the 1980s, in which every woman had positive nodes. It says nothing "
                "of node-negative women, or of today's treatment.",
                "Some of its tumours are of grade 1, which the training cohort lacks.",
            ],
            is_public=True,
        ),
        _gbsg,
    ),
]


def load_outside(task: Task, folder: Path | None = None) -> list[Dataset]:
    return [cohort.load(task, folder) for cohort in OUTSIDE_COHORTS if cohort.task == task.name]
