"""One run of `clinfer train`: train each model, write its files and report."""

from pathlib import Path

import joblib

from models.catalog import model_path
from models.output import replacing
from training.classifier import DiagnosticClassifier
from training.dataset import Dataset
from training.evaluation import Protocol
from training.methods import find_method
from training.packaging import refuse_to_overwrite, write_model
from training.terminal import console, measures_table, progress_bar
from training.train import train


def run_training(
    data: Dataset,
    names: list[str],
    out: Path,
    seed: int,
    jobs: int,
    export_joblib: bool,
    overwrite: bool,
) -> None:
    paths = {name: model_path(out, data.task.name, name) for name in names}
    for name in names:
        find_method(name, len(data.labels))
    data.require_trainable()
    if not overwrite:
        refuse_to_overwrite(list(paths.values()))
    screen, cohort, protocol = console(), data.cohort(), Protocol.suited_to(data)
    screen.print(f"{cohort.name}: {cohort.rows} rows from {cohort.patients} patients.")
    for note in cohort.set_aside:
        screen.print(f"Set aside: {note}")
    results = {}
    for name, path in paths.items():
        with progress_bar(name, protocol.folds * protocol.repeats) as on_fold:
            model = train(data, name, seed, protocol, jobs, on_fold).model
        write_model(model, path)
        if export_joblib:
            with replacing(path.with_suffix(".joblib")) as file:
                joblib.dump(
                    DiagnosticClassifier(model.task, name, seed).adopt(model.predictor), file
                )
        screen.print(f"Wrote {path}, version {model.version}.", *model.card.warnings)
        results[name] = model.card.quality.overall
    results["commonest class"] = model.card.quality.baseline
    screen.print(measures_table(str(protocol), results))
