"""Makes k-means clusters, and merges those that are too small to store."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from models.record import Floats, Ints
from training.data.dataset import MIN_PATIENTS

UNASSIGNED = -1


def kmeans(x: Floats, clusters: int, seed: int) -> KMeans:
    """With fewer clusters if there are fewer distinct rows."""
    distinct = len(np.unique(x.round(6), axis=0))
    return KMeans(min(clusters, distinct), n_init=4, random_state=seed).fit(x)


def centres_of(x: Floats, cluster: Ints) -> Floats:
    """(clusters, columns), for clusters numbered from 0 with none empty."""
    members = cluster == np.arange(cluster.max() + 1)[:, None]
    centres: Floats = members @ x / members.sum(axis=1, keepdims=True)
    return centres


def without_small_clusters(x: Floats, cluster: Ints, patients: Ints) -> Ints:
    """Renumbers from 0, moving rows that are unassigned or among too few to the nearest centre.

    No row is left out, since the mean of all rows is stored too, and the difference would be it.
    """
    span = patients.max() + 1
    assigned = cluster != UNASSIGNED
    sizes = np.bincount(np.unique((cluster * span + patients)[assigned]) // span)
    stays = assigned & (sizes >= MIN_PATIENTS)[cluster]
    renumbered = np.zeros(len(x), dtype=np.intp)
    if stays.any():
        renumbered[stays] = np.unique(cluster[stays], return_inverse=True)[1]
        centres = centres_of(x[stays], renumbered[stays])
        renumbered[~stays] = cdist(x[~stays], centres).argmin(axis=1)
    return renumbered
