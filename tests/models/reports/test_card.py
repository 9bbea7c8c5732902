from models.reports.card import card_report
from models.reports.glossary import FLAGS
from tests.support.population import QUICK, cohort, trained
from training.local.recalibration import recalibrate


def sections(model):
    return {each.title: each.model_dump_json() for each in card_report(model).sections}


def test_a_card_states_the_rules_that_its_model_follows(catalog):
    model = catalog.model("glaucoma")
    card = sections(model)
    assert "Intraocular pressure: 24 mmHg or more." in card["Review flags"]
    assert all(flag.meaning in card["Review flags"] for flag in FLAGS.values())
    assert all(field.label in card["Fields"] for field in model.task.fields)
    assert f"{model.predictor.calibration.threshold[0]:.1%}" in card["How it was made"]
    assert "improves care" in card["Not assessed"]


def test_a_recalibration_cohort_is_not_called_what_it_learnt_from():
    card = sections(recalibrate(trained(), cohort(300, 5), protocol=QUICK, jobs=1).model)
    assert trained().version in card["The cohort that it was recalibrated on"]
    assert "The cohort that it learnt from" not in card
