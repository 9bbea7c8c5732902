from functools import cache

from models.store.catalog import model_path, shipped_models
from training.evaluation.cross_validation import Protocol
from training.packaging import amended, write_model
from training.train import train


def quick_model(data, name="additive", seed=0):
    """A whole model, with the least evaluation that gives it a card."""
    return train(data, name, seed, Protocol(folds=2, repeats=1), jobs=1).model


@cache
def site_model(name, edition=1, task="glaucoma"):
    """A version of the shipped default that is the site's own, made with no training."""
    shipped = shipped_models(task)["additive"]
    card = shipped.card.model_copy(update={"warnings": [f"Edition {edition}."]})
    return amended(shipped, name=name, card=card)


def written(folder, *models):
    for model in models:
        write_model(model, model_path(folder, model.task.name, model.name))
    return folder


def messages(answer, about):
    """By code, the messages of an answer's flags about the `case` or the `model`."""
    return {flag["code"]: flag["message"] for flag in answer["review"] if flag["about"] == about}
