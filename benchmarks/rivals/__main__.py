"""Sets what `clinfer train` gives for a drafted task beside four rivals, on the same folds.

python -m benchmarks.rivals [--design] [--without RIVAL] [TABLE]...
"""

import argparse
import sys

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.rivals.contenders import RIVALS, clinfer
from benchmarks.rivals.tables import DESIGN, HELD_OUT
from benchmarks.tables import print_table
from models.measures.rates import brier_terms
from training.data.folds import grouped_folds

FOLDS = 3
RESAMPLES = 400
AUC_MARGIN, BRIER_MARGIN = 0.01, 0.1


def held_out_probabilities(data):
    """By contender, with the methods that clinfer chose. A row that it would refuse is left out."""
    shape = (len(data.labels), len(data.task.classes))
    pooled, methods = {name: np.full(shape, np.nan) for name in ("clinfer", *RIVALS)}, []
    for seen, unseen in grouped_folds(data.labels, data.patients, FOLDS, seed=0):
        method, answers = clinfer(data.rows(seen), data.rows(unseen))
        methods.append(method)
        pooled["clinfer"][unseen[answers.case]] = answers.probabilities
        for name, rival in RIVALS.items():
            fitted = rival(data.task).fit(data.values[seen], data.labels[seen])
            pooled[name][unseen] = fitted.predict_proba(data.values[unseen])
    answered = ~np.isnan(pooled["clinfer"][:, 0])
    return data.rows(answered), {name: p[answered] for name, p in pooled.items()}, methods


def aucs(probabilities, labels, weights):
    """For each row of `weights`: the mean over classes of one against the rest."""
    by_class = []
    for label, risks in enumerate(probabilities.T):
        place = np.unique(risks, return_inverse=True)[1]
        cases, others = (
            np.array([np.bincount(place, row * members) for row in weights])
            for members in (labels == label, labels != label)
        )
        outranked = (cases * (others.cumsum(axis=1) - others / 2)).sum(axis=1)
        by_class.append(outranked / cases.sum(axis=1) / others.sum(axis=1))
    return np.mean(by_class, axis=0)


def resampled(patients):
    """How often each row counts: first once, and then in each resample of the patients."""
    patient = np.unique(patients, return_inverse=True)[1]
    count = patient.max() + 1
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.vstack([np.ones(len(patient)), drawn[:, patient]])


def against_the_best(figures, lead_over, margin, shown):
    """Cells for each contender, and for clinfer's lead over the best rival, with its interval."""
    leads = {name: lead_over(figures["clinfer"], figures[name]) for name in RIVALS}
    best = min(leads, key=lambda name: leads[name][0])
    lead, (low, high) = leads[best][0], np.quantile(leads[best][1:], [0.025, 0.975])
    verdict = "yes" if lead >= -margin else "within noise" if high >= -margin else "NO"
    cells = [f"{figure[0]:.4f}" for figure in figures.values()]
    return [*cells, f"{lead:{shown}} ({low:{shown}} to {high:{shown}})", verdict]


def compare(name, table):
    data, pooled, methods = held_out_probabilities(table.load())
    weights = resampled(data.patients)
    auc = {n: aucs(p, data.labels, weights) for n, p in pooled.items()}
    brier = {n: weights @ brier_terms(p, data.labels) / weights.sum(1) for n, p in pooled.items()}
    sizes = [*data.values.shape, len(data.task.classes), len(set(data.patients))]
    return (
        [name, table.credit, *(f"{n:,}" for n in sizes), f"{methods.count('boosted')} of {FOLDS}"],
        [name, *against_the_best(auc, np.subtract, AUC_MARGIN, "+.3f")],
        [name, *against_the_best(brier, lambda a, b: 1 - a / b, BRIER_MARGIN, "+.0%")],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--design", action="store_true", help="the tables that were designed with")
    parser.add_argument("--without", choices=RIVALS, help="a rival to leave out")
    parser.add_argument("tables", nargs="*", help="only these")
    arguments = parser.parse_args()
    RIVALS.pop(arguments.without, None)
    tables = DESIGN if arguments.design else HELD_OUT
    rows = []
    with threadpool_limits(1):
        for name in arguments.tables or tables:
            rows.append(compare(name, tables[name]))
            print(*rows[-1], sep="\n", file=sys.stderr)  # The whole run takes minutes.
    about, by_auc, by_brier = zip(*rows, strict=True)
    print_table(["Table", "From", "Rows", "Fields", "Classes", "Patients", "Chose boosted"], about)
    contenders = ["clinfer", *RIVALS, "Lead over the best rival"]
    print_table(["AUC", *contenders, f"At most {AUC_MARGIN} behind"], by_auc)
    print_table(["Brier score", *contenders, f"At most {BRIER_MARGIN:.0%} behind"], by_brier)
