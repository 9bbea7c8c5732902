import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score
from sksurv.metrics import concordance_index_censored

from models.reports.card import card_report
from models.reports.other_hospitals import NOT_TRIED_ELSEWHERE
from tests.support.data import data_file, outside
from tests.support.population import trained
from training.local.other_hospitals import outside_result, with_outside_results


def test_the_cohorts_are_read_as_their_publishers_count_them(catalog):
    cohorts = [*outside("glaucoma"), *outside("mammographic-mass")]
    assert [list(data.cohort().classes.values()) for data in cohorts] == [
        [114, 50],
        [0, 263],
        [52, 49],
    ]
    budapest, grape, _ = cohorts
    md = budapest.values[:, budapest.task.field_names.index("md")]
    assert md[budapest.labels == 1].mean() < md[budapest.labels == 0].mean()
    assert grape.cohort().patients == 144
    assert outside_result(catalog.model("glaucoma"), grape).measures.rows == 244


def test_birads_alone_is_measured_on_the_same_masses(catalog):
    (cairo,) = outside("mammographic-mass")
    alone = outside_result(catalog.model("mammographic-mass"), cairo).beside.measures
    grade = cairo.values[:, cairo.task.field_names.index("birads")]
    assert [alone.auc.value, alone.sensitivity.value] == pytest.approx(
        [roc_auc_score(cairo.labels, grade), recall_score(cairo.labels, grade >= 4)], abs=1e-5
    )
    assert (alone.brier, alone.missed_unflagged) == (None, None)


def test_the_card_gives_the_results_and_the_model_is_unchanged(catalog):
    shipped, cohorts = catalog.model("glaucoma"), outside("glaucoma")
    model = with_outside_results(shipped, cohorts)
    assert model.predictor.model_dump_json() == shipped.predictor.model_dump_json()
    sections = {each.title: each.model_dump_json() for each in card_report(model).sections}
    detected = shipped.predictor.predict(cohorts[0].values).answer[cohorts[0].labels == 1]
    for text in ("Budapest", "GRAPE", f"{np.mean(detected):.1%}", "none by rule"):
        assert text in sections["At other hospitals"]
    assert NOT_TRIED_ELSEWHERE not in "".join(sections.values())


def test_a_card_with_no_such_results_says_so_at_its_top():
    assert NOT_TRIED_ELSEWHERE in card_report(trained()).sections[0].model_dump_json()


def test_the_nottingham_index_is_measured_on_the_same_women(catalog):
    (result,) = catalog.model("breast-prognosis").card.other_hospitals
    women = pd.read_csv(data_file("gbsg.csv"))
    index = (women["size"] / 50 + women.grade + np.where(women.nodes > 3, 3, 2)).round(2)
    in_time = (women.status == 1) & (women.rfstime <= 1826)
    expected = concordance_index_censored(in_time, women.rfstime, index)[0]
    assert result.beside.measures.harrell_c.value == pytest.approx(expected, abs=1e-3)
    assert "Nottingham" in card_report(catalog.model("breast-prognosis")).model_dump_json()
