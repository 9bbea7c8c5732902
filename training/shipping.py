"""Rebuilds the models that ship in the package: python -m training.shipping [MODEL | TASK]..."""

import sys

from threadpoolctl import threadpool_limits

from models.errors import ClinferError
from models.output import replacing
from models.store.catalog import SHIPPED_MODELS, model_path
from training.data.fingerprints import PUBLIC_FINGERPRINTS, Fingerprints
from training.data.outside import load_outside
from training.data.public import PUBLIC, load_public
from training.local.other_hospitals import with_outside_results
from training.methods import METHODS, find_method
from training.packaging import write_model
from training.reports.terminal import console, measures_table
from training.train import train


def rebuild(names: list[str]) -> None:
    """Those methods' models, for those tasks. Where none of a kind is named, all of it is meant."""
    tasks = [name for name in names if name in PUBLIC] or list(PUBLIC)
    methods = [name for name in names if name not in PUBLIC] or list(METHODS)
    wanted = [
        (task, name) for name in methods for task in find_method(name).shipped_for if task in tasks
    ]
    cohorts = {task: load_public(task) for task, _ in wanted}
    outside = {task: load_outside(data.task) for task, data in cohorts.items()}
    for task, data in cohorts.items():
        with replacing(PUBLIC_FINGERPRINTS / f"{task}.json") as file:
            file.write(Fingerprints.of(data).model_dump_json().encode())
    for task, name in wanted:
        model = with_outside_results(train(cohorts[task], name).model, outside[task])
        write_model(model, model_path(SHIPPED_MODELS, task, name))
        console().print(measures_table(task, {name: model.card.quality.overall}))


if __name__ == "__main__":
    try:
        with threadpool_limits(1):
            rebuild(sys.argv[1:])
    except ClinferError as error:
        sys.exit(str(error))
