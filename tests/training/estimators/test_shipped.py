"""What the shipped published methods measured out of fold, as their cards record it."""

import pytest


@pytest.mark.parametrize(
    ("task", "name", "least_accuracy"),
    [
        ("breast-nuclei", "h-svm", 0.955),
        ("mammographic-mass", "kmeans-knn-svm", 0.81),
        ("glaucoma", "kmeans-tree", 0.85),
        ("breast-nuclei", "fish-forest", 0.95),
    ],
)
def test_it_is_accurate_and_rarely_misses_disease_unflagged(catalog, task, name, least_accuracy):
    quality = catalog.model(task, name).card.quality
    assert quality.overall.accuracy.value >= least_accuracy
    assert max(gaps.measures.missed_unflagged.value for gaps in quality.by_missing) <= 0.03
