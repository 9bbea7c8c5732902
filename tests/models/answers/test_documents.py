import numpy as np
import pytest

from models.answers.comparing import same_answer
from models.answers.documents import Refused, answer_cases
from models.inference.predictor import Predictor
from models.store.catalog import shipped_models
from models.store.model import Model

MODEL = shipped_models("breast-nuclei")["additive"]


def test_a_class_keeps_its_name_whatever_is_in_it():
    names = ['under 5% "risk"\0', "%b, %s \\ é"]
    task = MODEL.task.model_copy(update={"classes": names, "healthy": names[0]})
    parts = {name: getattr(MODEL.predictor, name) for name in Predictor.model_fields}
    predictor = Predictor.model_construct(**parts | {"task": task})
    renamed = Model(MODEL.file.model_copy(update={"predictor": predictor}), MODEL.content)
    [theirs], [ours] = (answer_cases(model, [MODEL.task.example]) for model in (MODEL, renamed))
    assert ours["probabilities"] == dict(zip(names, theirs["probabilities"].values(), strict=True))
    assert ours["class"] == names[MODEL.task.classes.index(theirs["class"])]


def test_a_case_gets_the_same_answer_alone_and_among_many_with_other_gaps():
    generator = np.random.default_rng(0)
    usual = dict(zip(MODEL.task.field_names, MODEL.file.average_case.case.tolist(), strict=True))
    cases = [
        {name: value for name, value in usual.items() if generator.random() > share}
        for share in generator.uniform(0, 0.3, 120)
    ]
    together = answer_cases(MODEL, cases)
    assert not any(isinstance(answer, Refused) for answer in together)
    assert same_answer(together, [answer_cases(MODEL, [case])[0] for case in cases], 1e-12)


@pytest.mark.parametrize("sent", [True, False])
def test_a_boolean_is_no_number_in_a_case_of_plain_numbers(sent):
    [answer] = answer_cases(MODEL, [MODEL.task.example | {"concavity_mean": sent}])
    assert [fault.code for fault in answer.faults] == ["not_a_number"]
