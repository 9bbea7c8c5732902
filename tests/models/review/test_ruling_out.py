"""A healthy answer with no flag is earned on enough of a site's own patients."""

from dataclasses import replace

import pytest

from models.answers.documents import answer_cases
from tests.support.data import as_cases, generated
from tests.support.models import messages, quick_model
from tests.support.population import MARKERS, QUICK, THREE_CLASSES, cohort
from training.data.dataset import Origin
from training.local.recalibration import recalibrate

WELL, ILL = dict.fromkeys(MARKERS, 42), dict.fromkeys(MARKERS, 70)
PUBLIC = Origin("A public cohort", "tests", is_public=True)


def standing_flags(model):
    well, ill = answer_cases(model, [WELL, ILL])
    assert (well["class"], messages(well, "case")) == ("well", {})
    assert "not_ruled_out" not in messages(ill, "model")
    return messages(well, "model")


def test_no_shipped_model_rules_disease_out(catalog):
    for model in catalog.all_models():
        cases = as_cases(model.task, generated(model.task).values)
        cases += as_cases(model.task, model.predictor.pipeline.imputer.low[None])
        for answer in answer_cases(model, cases):
            is_healthy = answer["class"] == model.task.classes[0]
            assert ("not_ruled_out" in messages(answer, "model")) == is_healthy


@pytest.mark.parametrize("method", ["additive", "centroid-euclidean"])
def test_recalibrating_on_local_patients_lifts_the_flag(method):
    public = quick_model(replace(cohort(300, 0), origin=PUBLIC), method)
    advice = standing_flags(public)["not_ruled_out"]
    assert "`clinfer recalibrate`" in advice
    assert "19 well and 49 ill" in advice
    assert standing_flags(recalibrate(public, cohort(300, 1), protocol=QUICK, jobs=1).model) == {}


def test_many_visits_do_not_make_up_for_few_patients():
    assert standing_flags(quick_model(cohort(300, 0))) == {}
    assert "not_ruled_out" in standing_flags(quick_model(cohort(80, 0, visits=4)))


def test_the_rule_holds_with_more_classes():
    data = replace(cohort(400, 0, mix=(0.4, 0.3, 0.3), task=THREE_CLASSES), origin=PUBLIC)
    assert "49 mild and 49 severe" in standing_flags(quick_model(data))["not_ruled_out"]


def test_a_tasks_own_refusal_to_rule_out_holds_for_a_sites_model():
    data = cohort(300, 0)
    task = data.task.model_validate(
        data.task.model_dump() | {"review": {"never_ruled_out": "Always refer."}}
    )
    flags = standing_flags(quick_model(replace(data, task=task)))
    assert flags == {"not_ruled_out": "Always refer."}
