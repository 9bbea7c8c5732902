from training.evaluation.cross_validation import Protocol
from training.train import train


def quick_model(data, name="additive", seed=0):
    """A whole model, with the least evaluation that gives it a card."""
    return train(data, name, seed, Protocol(folds=2, repeats=1), jobs=1).model


def messages(answer, about):
    """By code, the messages of an answer's flags about the `case` or the `model`."""
    return {flag["code"]: flag["message"] for flag in answer["review"] if flag["about"] == about}
