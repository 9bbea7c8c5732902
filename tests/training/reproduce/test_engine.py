from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from models.tasks.task import find_task
from tests.support.data import generated
from training.evaluation.answering import answer_rows
from training.evaluation.cross_validation import Protocol
from training.fitting.predictor import fit_predictor
from training.methods import find_method
from training.reproduce.engine import Bench, Entrant
from training.reproduce.imputers import IMPUTERS, filled_by
from training.reproduce.papers.kmeans_tree import by_cluster, by_diagnosis
from training.reproduce.preparation import as_served, standardised, unscaled
from training.reproduce.results import accuracy, auc

BENCH = Bench(Protocol(folds=3, repeats=2), jobs=1)
DATA = generated(find_task("glaucoma"), rows=120, gaps=0.04)
PREPARATIONS = {
    "unscaled": unscaled,
    "standardised": standardised,
    "served": as_served("kmeans-knn-svm"),
    "one field": Entrant.one_field("md").prepare,
    "by diagnosis": by_diagnosis,
    "by cluster": by_cluster,
    **{name: filled_by(fill) for name, fill in IMPUTERS.items()},
}


def test_grouping_takes_away_the_gain_from_remembering_a_patient():
    visits = DATA.rows(np.arange(120).repeat(4))
    noise = replace(visits, labels=np.random.default_rng(0).integers(2, size=120).repeat(4))
    memory = [Entrant("1-NN", standardised, lambda seed: KNeighborsClassifier(1))]
    by_row = BENCH.compare("", noise, BENCH.ungrouped(noise, 10), memory)["1-NN"]
    by_patient = BENCH.compare("", noise, BENCH.grouped(noise), memory)["1-NN"]
    assert by_row.mean(accuracy) > 0.95
    assert by_patient.mean(accuracy) < 0.65


def test_holdouts_are_70_30_and_differ():
    splits = BENCH.holdouts(DATA)
    assert {(len(seen), len(unseen)) for _, seen, unseen in splits} == {(84, 36)}
    assert len({frozenset(unseen) for *_, unseen in splits}) == 6


def test_entrants_share_a_preparation_and_margins_rank_like_probabilities():
    seeds = []

    def counted(seen, unseen, seed):
        seeds.append(seed)
        return standardised(seen, unseen, seed)

    entrants = [
        Entrant("margins", counted, lambda seed: SVC()),
        Entrant("probabilities", counted, lambda seed: KNeighborsClassifier()),
    ]
    results = BENCH.compare("", DATA, BENCH.grouped(DATA), entrants)
    assert seeds == [0, 0, 0, 1, 1, 1]
    assert min(result.mean(auc) for result in results.values()) > 0.8


@pytest.mark.parametrize("name", PREPARATIONS)
def test_a_preparation_fills_every_gap_and_learns_nothing_from_held_out_rows(name):
    seen, unseen = DATA.rows(np.arange(90)), DATA.rows(np.arange(90, 120))
    others = np.arange(30)[:, None] >= 15
    changed = replace(unseen, values=np.where(others, unseen.values[0], unseen.values))
    training, held_out = PREPARATIONS[name](seen, unseen, 0)
    again, held_out_again = PREPARATIONS[name](seen, replace(changed, labels=1 - unseen.labels), 0)
    assert np.isfinite(np.vstack([training.x, held_out.x])).all()
    np.testing.assert_array_equal(training.x, again.x)
    np.testing.assert_array_equal(training.labels, again.labels)
    np.testing.assert_allclose(held_out.x[:15], held_out_again.x[:15])


@pytest.mark.parametrize("name", ["EM", "MICE", "Regression", "KNN", "kmeans-KNN"])
def test_an_imputer_that_reads_other_fields_recovers_a_related_one(name):
    line = np.linspace(-2, 2, 200)
    z = np.column_stack([line, -line + np.random.default_rng(0).normal(0, 0.02, 200)])
    z[5::20, 1] = np.nan
    np.testing.assert_allclose(IMPUTERS[name](z, 0)[:, 1], -line, atol=0.12)


@pytest.mark.parametrize("model", ["h-svm", "kmeans-knn-svm", "kmeans-tree", "fish-forest"])
def test_a_served_entrant_answers_as_the_served_predictor_does(model):
    noisy = replace(DATA, labels=np.where(np.arange(120) % 5, DATA.labels, 1 - DATA.labels))
    split = seed, seen, unseen = BENCH.grouped(noisy)[0]
    (result,) = BENCH.compare("", noisy, [split], [Entrant.served(model)]).values()
    predictor, _ = fit_predictor(noisy.rows(seen), find_method(model), seed)
    served = answer_rows(predictor, noisy.rows(unseen))
    np.testing.assert_array_equal(result.trials[0].answers, served.answer)
