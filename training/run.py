"""One run of `clinfer train` or `clinfer recalibrate`: fit, write the files and report."""

from dataclasses import dataclass
from pathlib import Path

import joblib
from rich.console import Console

from models.output import replacing
from models.store.catalog import Catalog, load_catalog, model_path
from models.store.model import Model
from training.classifier import DiagnosticClassifier
from training.data.dataset import Dataset
from training.evaluation.comparison import compare
from training.evaluation.cross_validation import Protocol
from training.local.recalibration import calibration_rows, recalibrate
from training.methods import find_method
from training.packaging import refuse_to_overwrite, write_model
from training.reports.pages import card_page, write_page
from training.reports.terminal import (
    console,
    measures_table,
    progress_bar,
    show_cohort,
    show_comparison,
    show_lines,
)
from training.train import Trained, train


@dataclass(frozen=True)
class Destination:
    """A models folder, which gets each model's file and card, and if asked its estimator."""

    folder: Path
    overwrite: bool = False
    with_joblib: bool = False

    def catalog(self, models: Path | None) -> Catalog:
        """What is served now. A site's first run makes the folder that `models` already names."""
        is_own = models is not None and models.resolve() == self.folder.resolve()
        return load_catalog(None if is_own and not any(self.folder.rglob("*.json")) else models)

    def prepare(self, task: str, names: list[str]) -> None:
        """Fails before the fitting does any work."""
        suffixes = [".json", ".html", ".joblib"] if self.with_joblib else [".json", ".html"]
        paths = [model_path(self.folder, task, name) for name in names]
        if not self.overwrite:
            refuse_to_overwrite([path.with_suffix(end) for path in paths for end in suffixes])
        self.folder.mkdir(parents=True, exist_ok=True)

    def write(self, screen: Console, model: Model) -> None:
        path, page = model_path(self.folder, model.task.name, model.name), card_page(model)
        write_model(model, path)
        write_page(page, path.with_suffix(".html"))
        if self.with_joblib:
            estimator = DiagnosticClassifier(model.task, model.name, model.card.provenance.seed)
            with replacing(path.with_suffix(".joblib")) as file:
                joblib.dump(estimator.adopt(model.predictor), file)
        wrote = f"{path}, version {model.version}, and its card {path.stem}.html."
        show_lines(screen, "Wrote", [wrote])
        show_lines(screen, "Warning", model.card.warnings)
        if not self.with_joblib and (export := path.with_suffix(".joblib")).exists():
            show_lines(screen, "Warning", [f"{export} still holds an earlier model."])


def run_training(
    data: Dataset, names: list[str], to: Destination, seed: int, jobs: int, served: dict[str, Model]
) -> None:
    """Each new model is set beside the `served` one of its name, or else the first of them."""
    for name in names:
        find_method(name, len(data.labels))
    data.require_trainable()
    to.prepare(data.task.name, names)
    screen, protocol = console(), Protocol.suited_to(data)
    show_cohort(screen, data.cohort())
    results = {}
    for name in names:
        with progress_bar(name, protocol.folds * protocol.repeats) as on_fold:
            trained = train(data, name, seed, protocol, jobs, on_fold)
        to.write(screen, trained.model)
        if served:
            _show_beside(screen, trained, served.get(name, next(iter(served.values()))), data)
        results[name] = trained.model.card.quality.overall
    results["commonest class"] = trained.model.card.quality.baseline
    screen.print(measures_table(str(protocol), results))


def run_recalibration(model: Model, data: Dataset, to: Destination, seed: int, jobs: int) -> None:
    data = calibration_rows(model, data)
    to.prepare(data.task.name, [model.name])
    screen, protocol = console(), Protocol.suited_to(data)
    show_cohort(screen, data.cohort())
    with progress_bar(model.name, protocol.folds * protocol.repeats) as on_fold:
        trained = recalibrate(model, data, seed, protocol, jobs, on_fold)
    _show_beside(screen, trained, model, data)
    to.write(screen, trained.model)


def _show_beside(screen: Console, trained: Trained, current: Model, data: Dataset) -> None:
    named = f"{current.name} {current.version}"
    if found := compare(current, data, trained.held_out.as_recorded):
        show_comparison(screen, trained.model.name, named, found)
    else:
        reason = f"the current {named} needs other fields, units or classes."
        show_lines(screen, "Not compared", [reason])
