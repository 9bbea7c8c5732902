"""Runs `clinfer train` and `clinfer recalibrate`: fits, reports, and writes the files."""

from collections.abc import Sequence
from dataclasses import replace

from rich.console import Console

from models.errors import TrainingError
from models.reports.card import choice_in_words
from models.store.card import Choice
from models.store.catalog import AUTO, CHALLENGER
from models.store.model import Model
from models.tasks.task import DEFAULT_MODEL
from training.data.dataset import Dataset
from training.data.fingerprints import Fingerprints
from training.destination import Destination
from training.evaluation.cross_validation import Protocol
from training.evaluation.model_card import auc_in_words, beats_chance
from training.fitting.choice import CANDIDATES, choose
from training.local.comparison import compare
from training.local.overlap import LearntRows, learnt_rows, trained_on, with_true_origin
from training.local.recalibration import calibration_rows, recalibrate
from training.local.validation import SWAPPED_LABELS
from training.methods import find_method
from training.packaging import amended
from training.reports.terminal import (
    console,
    measures_table,
    progress_bar,
    show_cohort,
    show_comparison,
    show_lines,
)
from training.train import Trained, train


def run_training(
    data: Dataset,
    methods: dict[str, str],
    to: Destination,
    seed: int,
    jobs: int,
    served: dict[str, Model],
) -> None:
    """`methods` is by the name that each new model gets. One of them may be AUTO.

    Each is set beside the `served` model of its name or method, or else the first of them.
    """
    for method in set(methods.values()) - {AUTO}:
        find_method(method, len(data.labels))
    data = with_true_origin(data).without_lacking_fields()
    data.require_trainable()
    names = _in_place_of_auto(methods, CANDIDATES) if methods.get(AUTO) == AUTO else methods
    to.prepare(data.task.name, [*names])
    screen, choice = console(), None
    show_cohort(screen, data.cohort())
    if AUTO in methods.values():
        data = replace(data, task=data.task.model_copy(update={"default_model": AUTO}))
        choice = choose(data, seed)
        show_lines(screen, "Chose", [choice_in_words(choice)])
        methods = _with_chosen(methods, choice, to.holds(data.task.name, CHALLENGER))
    models = []
    for name, method in methods.items():
        protocol = Protocol.suited_to(data)
        if choice and method == CHALLENGER:  # Each fold takes a dozen fits of hundreds of trees.
            protocol = replace(protocol, repeats=1)
        among_candidates = choice if method in CANDIDATES else None
        with progress_bar(name, protocol.folds * protocol.repeats) as on_fold:
            trained = train(data, method, seed, protocol, jobs, on_fold, among_candidates)
        if served:
            current = served.get(name) or served.get(method) or next(iter(served.values()))
            _show_beside(screen, name, trained, current, learnt_rows(current), data)
        models.append(amended(trained.model, name=name))
    rows = Fingerprints.of(data)
    _write(screen, to, {m: LearntRows(model_version=m.version, trained=rows) for m in models})
    _show_results(screen, models)


def _with_chosen(methods: dict[str, str], choice: Choice, has_challenger: bool) -> dict[str, str]:
    """A model that was given a name is of the chosen method. Otherwise the usual default is always
    trained, and so is a challenger that won, or that would be left behind from an earlier run."""
    if methods.get(AUTO) != AUTO:
        return {name: choice.chosen if way == AUTO else way for name, way in methods.items()}
    trained = CANDIDATES if has_challenger or choice.chosen == CHALLENGER else [DEFAULT_MODEL]
    return _in_place_of_auto(methods, trained)


def _in_place_of_auto(methods: dict[str, str], candidates: Sequence[str]) -> dict[str, str]:
    return {name: name for name in [*candidates, *methods] if name != AUTO}


def _show_results(screen: Console, models: list[Model]) -> None:
    for protocol in dict.fromkeys(model.card.quality.protocol for model in models):
        alike = [model for model in models if model.card.quality.protocol == protocol]
        results = {model.name: model.card.quality.overall for model in alike}
        results["commonest class"] = alike[0].card.quality.baseline
        screen.print(measures_table(protocol, results))


def run_recalibration(
    current: Model,
    data: Dataset,
    name: str,
    to: Destination,
    seed: int,
    jobs: int,
) -> None:
    learnt = learnt_rows(current)
    data = with_true_origin(calibration_rows(current, data, learnt))
    to.prepare(data.task.name, [name])
    screen, protocol = console(), Protocol.suited_to(data)
    show_cohort(screen, data.cohort())
    if doubt := trained_on(current, data, learnt).warning:
        show_lines(screen, "Warning", [doubt])
    with progress_bar(name, protocol.folds * protocol.repeats) as on_fold:
        trained = recalibrate(current, data, seed, protocol, jobs, on_fold, learnt)
    _show_beside(screen, name, trained, current, learnt, data)
    model = amended(trained.model, name=name)
    update = {"model_version": model.version, "recalibrated": Fingerprints.of(data)}
    _write(screen, to, {model: learnt.model_copy(update=update)})


def _show_beside(
    screen: Console, name: str, trained: Trained, current: Model, learnt: LearntRows, data: Dataset
) -> None:
    current_name = f"{current.name} {current.version}"
    comparison = compare(current, data, trained.held_out.as_recorded, learnt)
    if comparison is None:
        reason = f"the current {current_name} needs other fields, units or classes."
        show_lines(screen, "Not compared", [reason])
        return
    new_auc, current_auc = comparison.new.auc, comparison.current.auc
    if new_auc and current_auc and current_auc.high < 0.5:
        if not beats_chance(new_auc):
            raise TrainingError(
                f"The new model is no better than chance: {auc_in_words(new_auc)}. The current "
                f"one does worse than chance on this file. {SWAPPED_LABELS} Nothing was written."
            )
        warning = f"The current model does worse than chance on this file. {SWAPPED_LABELS}"
        show_lines(screen, "Warning", [f"{warning} If they are, the new one answers backwards."])
    show_comparison(screen, data.task, name, current_name, comparison)


def _write(screen: Console, to: Destination, models: dict[Model, LearntRows]) -> None:
    to.write(models)
    for model in models:
        path = to.path_of(model)
        wrote = f"{path}, version {model.version}, and its card {path.stem}.html."
        show_lines(screen, "Wrote", [wrote])
        show_lines(screen, "Warning", model.card.warnings)
        if not to.with_joblib and (export := path.with_suffix(".joblib")).exists():
            show_lines(screen, "Warning", [f"{export} still holds an earlier model."])
