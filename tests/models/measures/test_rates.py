from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn import metrics
from sklearn.calibration import calibration_curve

from models.measures.labelled import fully_examined
from models.measures.rates import measure
from models.review.flags import KINDS
from tests.support.answers import labelled
from tests.support.population import TASK, THREE_CLASSES


def test_measures_match_scikit_learn():
    generator = np.random.default_rng(0)
    y = generator.integers(0, 2, 200)
    risk = (0.3 * y + 0.69 * generator.random(200)).round(1) * 0.95 + 0.026
    warned, said = generator.random(200) < 0.3, risk >= 0.5
    measures = measure(TASK, labelled(y, risk, warned))
    observed, predicted = calibration_curve(y, risk, n_bins=10)
    sizes = np.unique((risk * 10).astype(int), return_counts=True)[1]
    expected = {
        "accuracy": metrics.accuracy_score(y, said),
        "sensitivity": metrics.recall_score(y, said),
        "specificity": metrics.recall_score(y, said, pos_label=0),
        "ppv": metrics.precision_score(y, said),
        "npv": metrics.precision_score(y, said, pos_label=0),
        "auc": metrics.roc_auc_score(y, risk),
        "brier": metrics.brier_score_loss(y, risk),
        "calibration_error": np.average(abs(observed - predicted), weights=sizes),
        "missed_unflagged": (~said & ~warned)[y == 1].mean(),
        "error_unflagged": (said != y)[~warned].mean(),
    }
    for name, value in expected.items():
        estimate = getattr(measures, name)
        assert estimate.value == pytest.approx(value, abs=1e-5)
        assert estimate.low < value < estimate.high


def test_three_classes_are_scikit_learns_macro_averages():
    generator = np.random.default_rng(0)
    y = generator.integers(0, 3, 300)
    probabilities = np.array([generator.dirichlet(1 + np.eye(3)[label]) for label in y])
    measures, said = measure(THREE_CLASSES, labelled(y, probabilities)), probabilities.argmax(1)
    assert [measures.auc.value, measures.sensitivity.value, measures.ppv.value] == pytest.approx(
        [
            metrics.roc_auc_score(y, probabilities, multi_class="ovr"),
            metrics.recall_score(y, said, average="macro"),
            metrics.precision_score(y, said, average="macro"),
        ],
        abs=1e-5,
    )


def test_a_rare_miss_has_the_exact_interval_by_patient():
    patient = np.repeat(np.arange(100), 3)
    measures = measure(TASK, labelled(np.ones(300, int), patient > 0, patient=patient))
    missed = measures.missed_unflagged
    assert (missed.low, missed.high) == pytest.approx(binomtest(1, 100).proportion_ci(), abs=1e-5)


def test_copies_of_a_patient_narrow_no_interval():
    generator, copies = np.random.default_rng(0), np.repeat(np.arange(100), 9)
    once = labelled(generator.integers(0, 2, 100), generator.random(100))
    assert measure(TASK, once.where(copies)) == measure(TASK, once)


@pytest.mark.parametrize(("patients", "separation"), [(40, 1), (40, 3), (300, 1), (300, 3)])
def test_the_intervals_of_auc_and_brier_cover_the_truth(patients, separation):
    def drawn(count, generator):
        truth = np.arange(count) % 2
        score = generator.normal(size=count) + separation * (truth - 0.5)
        return labelled(truth, 1 / (1 + np.exp(-separation * score)))

    generator = np.random.default_rng(0)
    auc, brier = norm.cdf(separation / 2**0.5), measure(TASK, drawn(200_000, generator)).brier.value
    samples = [measure(TASK, drawn(patients, generator)) for _ in range(200)]
    assert np.mean([sample.auc.low <= auc <= sample.auc.high for sample in samples]) >= 0.92
    assert np.mean([sample.brier.low <= brier <= sample.brier.high for sample in samples]) >= 0.92


def test_a_flawless_result_in_few_patients_is_not_certainty():
    truth = np.arange(20) % 2
    measures = measure(TASK, labelled(truth, truth))
    for estimate in (measures.sensitivity, measures.auc):
        assert estimate.low == pytest.approx(0.025 ** (1 / 10), abs=1e-4)
    assert measure(TASK, labelled(truth, np.zeros(20))).ppv is None


def test_one_class_gives_only_what_one_class_can_show():
    measures = measure(TASK, labelled([1, 1, 1, 1], [0.9, 0.9, 0.9, 0.1]))
    assert (measures.sensitivity.value, measures.missed_unflagged.value) == (0.75, 0.25)
    unknown = [measures.specificity, measures.ppv, measures.npv, measures.auc]
    assert [*unknown, measures.calibration_error] == [None] * 5


def test_a_flag_about_the_model_hides_no_miss():
    about_model = np.tile([kind.about == "model" for kind in KINDS], (4, 1))
    answers = labelled([1] * 4, [0.1] * 4, warned=[True, False, False, False])
    measures = measure(TASK, replace(answers, raised=about_model))
    assert measures.missed_unflagged.value == 0.75
    assert (measures.flag_rates["case"], measures.flag_rates["any"]) == (0.25, 1)


def test_cases_that_lack_an_examination_do_not_dilute_the_others_misses(catalog):
    task = catalog.task("glaucoma")
    missing = np.zeros((10, len(task.fields)), dtype=bool)
    missing[:, task.positions(["md", "psd"])] = True
    missing[2:, task.positions(["ght"])] = True
    examined = fully_examined(task, missing)
    measures = measure(task, labelled([1] * 10, [0.9] + [0.1] * 9, ~examined, examined=examined))
    assert (measures.missed_unflagged.value, measures.missed_among_examined.value) == (0.1, 0.5)
