"""Watches each field for a shift in its values, and for gaps, against a site's own baseline.

A number is replaced by its normal score among the baseline's, so that neither a skewed field nor a
wild value upsets the chances. Each category is watched as a yes or no. The change that is looked
for is the baseline's own distribution, tilted until its mean has moved by half a deviation. While a
change lasts, the field is also watched against its new level, so that one alarm hides no other.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from models.monitoring.cusum import (
    Arrivals,
    Change,
    Clusters,
    Kind,
    Likeness,
    episodes,
    merged,
    odds_evidence,
)
from models.record import Floats, Ints, Mask, Record
from models.tasks.field import Field

BASELINE_CASES = 500
FEWEST_VALUES = 100
"""In the baseline, for a field to be watched for a shift."""

_CLUSTER_DAYS = 30
_BANDS = 20
_SHIFT = 0.5
_STEEPEST_TILT = 0.8
# Thresholds for one series. The logarithm of the number of series is added.
_SHIFT_THRESHOLD = 9.9
_STEPS_THRESHOLD = 11.5  # With a few values, a rare one's share is poorly known.
_FEW_EDGES = 5
_GAPS_THRESHOLD = 12
# How far later cases may correct the baseline, in its standard errors, and how soon.
_CORRECTION_ERRORS = 3
_BLOCK, _BLOCKS_BEHIND = 50, 2
# A few stray gaps are no news, even where the baseline has none.
_USUAL_GAPS = 0.02
_GAPS_ODDS, _ALL_BUT_STOPPED = 4, 0.98


class FieldBaseline(Record):
    """A summary of one field. It holds no patient's row, so it can outlive a purge."""

    missing: float
    gaps_likeness: Likeness
    edges: list[float] = []
    """A number's quantiles. A value is below, on or between them."""
    counts: list[int] = []
    """Of each category, or each such place. Empty with too few values."""
    mean: float = 0
    likeness: Likeness = Likeness(1, 0)
    effective_values: float = 0
    """How many independent values would say as much."""


class Baseline(Record):
    cases: int
    fields: dict[str, FieldBaseline]


def summarise(fields: list[Field], values: Floats, arrivals: Arrivals) -> Baseline:
    """`values` is (cases, fields), with NaN for a gap."""
    clusters = arrivals.clusters(_CLUSTER_DAYS)
    summaries = {
        field.name: _summarise_field(field, values[:, at], clusters)
        for at, field in enumerate(fields)
    }
    return Baseline(cases=len(values), fields=summaries)


def _summarise_field(field: Field, values: Floats, clusters: Clusters) -> FieldBaseline:
    missing = np.isnan(values)
    gaps = FieldBaseline(missing=missing.mean(), gaps_likeness=clusters.likeness(missing * 1.0))
    if len(present := values[~missing]) < FEWEST_VALUES:
        return gaps
    steps = np.arange(1, _BANDS) / _BANDS
    edges = np.unique([] if field.categories else np.quantile(present, steps, method="lower"))
    places = _places(present, edges)
    counts = np.bincount(places, minlength=len(field.categories) or 2 * len(edges) + 1)
    scores = np.full(len(values), np.nan)
    scores[~missing] = places == counts.argmax() if field.categories else places
    likeness = clusters.likeness(scores)
    return gaps.model_copy(
        update={
            "edges": edges.tolist(),
            "counts": counts.tolist(),
            "mean": float(present.mean()),
            "likeness": likeness,
            "effective_values": float(clusters.weights(likeness)[~missing].sum()),
        }
    )


def _places(values: Floats, edges: Floats) -> Ints:
    """A category's position, or a number's place: odd on an edge, since many values may tie."""
    if not len(edges):
        return values.astype(np.intp)
    places = np.zeros(len(values), np.int8)
    for edge in edges.astype(values.dtype):
        places += values >= edge
        places += values > edge
    return places.astype(np.intp)


def field_changes(
    fields: list[Field], baseline: Baseline, values: Floats, arrivals: Arrivals, first: int
) -> list[Change]:
    """The cases from position `first` on are watched. Earlier ones only count as volume."""
    watched = np.arange(first, len(values))
    if not len(watched):
        return []
    clusters = arrivals.where(watched).clusters(_CLUSTER_DAYS)
    allowance = arrivals.busyness[first:] + np.log(2 * len(fields))
    changes: list[Change] = []
    for at, field in enumerate(fields):
        if usual := baseline.fields.get(field.name):
            column = np.ascontiguousarray(values[first:, at])
            for watch in (_gaps, _shifts):
                changes += _with_further(watch, field, usual, column, clusters, allowance)
    return [change.among(watched) for change in changes]


def _with_further(
    watch: Callable[[Field, FieldBaseline, Floats, Clusters, Floats], Iterator[Change]],
    field: Field,
    usual: FieldBaseline,
    values: Floats,
    clusters: Clusters,
    allowance: Floats,
) -> Iterator[Change]:
    """Each change, and then those that take the field still further from `usual` while it lasts."""
    for change in merged([*watch(field, usual, values, clusters, allowance)]):
        yield change
        _, raised, end = change.episode
        settled = slice(raised + 1, raised + 1 + BASELINE_CASES)
        later = np.arange(settled.stop, len(values) if end is None else end + 1)
        if not len(later):
            continue
        level = _summarise_field(field, values[settled], clusters.where(settled))
        rest = (values[later], clusters.where(later), allowance[later])
        for further in _with_further(watch, field, level, *rest):
            origin = _expected(field, usual, further.kind, further.category)
            if abs(further.observed - origin) > abs(further.expected - origin):
                placed = further.among(later)
                episode = placed.episode._replace(end=placed.episode.end or end)
                yield replace(placed, episode=episode, step=further.step + 1)


def _expected(field: Field, usual: FieldBaseline, kind: Kind, category: str | None) -> float:
    """The baseline's share of gaps, its share of a category, or else its mean."""
    if kind == "gaps":
        return usual.missing
    if category:
        return usual.counts[list(field.categories).index(category)] / sum(usual.counts)
    return usual.mean


def _gaps(
    field: Field, usual: FieldBaseline, values: Floats, clusters: Clusters, allowance: Floats
) -> Iterator[Change]:
    """One series looks for a field that stops, and one for gaps that become commoner."""
    missing = np.isnan(values)
    error = np.sqrt(usual.missing * (1 - usual.missing) / BASELINE_CASES)
    tolerated = max(usual.missing + 2.5 * error, _USUAL_GAPS)
    if tolerated >= _ALL_BUT_STOPPED or not missing.any():
        return
    weights, threshold = clusters.weights(usual.gaps_likeness), _GAPS_THRESHOLD + allowance
    stopped = _ALL_BUT_STOPPED / (1 - _ALL_BUT_STOPPED) * (1 - tolerated) / tolerated
    for factor in (stopped, _GAPS_ODDS):
        for episode in episodes(weights * odds_evidence(missing, tolerated, factor), threshold):
            during = missing[episode.cases]
            share = float(during.mean())
            yield Change("gaps", episode, True, usual.missing, share, len(during), field.name)


def _shifts(
    field: Field, usual: FieldBaseline, values: Floats, clusters: Clusters, allowance: Floats
) -> Iterator[Change]:
    unchanged = np.ones(len(values), dtype=bool)
    changes = merged([*_tilts(field, usual, values, clusters, allowance, unchanged)])
    if len(changes) < 2:
        return iter(changes)
    # Cases from a change would miscorrect the baseline, and the return to it would look like news.
    for _, raised, end in (change.episode for change in changes):
        unchanged[raised + 1 : None if end is None else end + 1] = False
    return _tilts(field, usual, values, clusters, allowance, unchanged)


def _tilts(
    field: Field,
    usual: FieldBaseline,
    values: Floats,
    clusters: Clusters,
    allowance: Floats,
    unchanged: Mask,
) -> Iterator[Change]:
    """A series for each way in which the field can move. The `unchanged` may correct `usual`."""
    present = np.flatnonzero(~np.isnan(values))
    if not usual.counts or not len(present):
        return
    values, weights = values[present], clusters.weights(usual.likeness)[present]
    places, unchanged = _places(values, np.array(usual.edges)), unchanged[present]
    # Half a case in each place allows for what the baseline happened not to see.
    counts = np.array(usual.counts) + (0.5 if field.categories else 0.05)
    shares, scorings = counts / counts.sum(), _scorings(field, counts)
    least = _STEPS_THRESHOLD if len(usual.edges) <= _FEW_EDGES else _SHIFT_THRESHOLD
    threshold = least + allowance[present] + np.log(len(scorings))
    for category, scores in scorings.items():
        for rose in (True, False):
            ratios = _tilted(shares, scores if rose else -scores)
            error = np.sqrt(shares @ (ratios - 1) ** 2 / usual.effective_values)
            evidence = np.log(ratios)[places] - _correction(ratios[places], unchanged, usual, error)
            for episode in episodes(weights * evidence, threshold):
                during = values[episode.cases]
                observed = np.mean(during == scores.argmax() if category else during, dtype=float)
                expected = _expected(field, usual, "shift", category)
                figures = (expected, float(observed), len(during))
                yield Change("shift", episode, rose, *figures, field.name, category).among(present)


def _scorings(field: Field, counts: Floats) -> dict[str | None, Floats]:
    """For each series of the field, by its category: the score of each place."""
    if field.categories:
        scorings = dict(zip(field.categories, np.eye(len(counts)), strict=True))
        return dict(list(scorings.items())[len(counts) == 2 :])  # Of two, one mirrors the other.
    middles = (counts.cumsum() - counts / 2) / counts.sum()
    return {None: np.array([NormalDist().inv_cdf(share) for share in middles.clip(0.01, 0.99)])}


def _tilted(shares: Floats, scores: Floats) -> Floats:
    """Each place's likelihood ratio, for a rise of the mean score by `_SHIFT` deviations."""
    scores = scores - shares @ scores
    scores = scores / (np.sqrt(shares @ scores**2) or 1)
    ratios = np.exp(np.linspace(0, _STEEPEST_TILT, 161)[:, None] * scores)
    ratios /= (ratios @ shares)[:, None]
    nearest: Floats = ratios[np.abs(ratios @ (shares * scores) - _SHIFT).argmin()]
    return nearest


def _correction(ratios: Floats, unchanged: Mask, usual: FieldBaseline, error: float) -> Floats:
    """What to take off each case's evidence, for the baseline's own sampling error.

    With no change the ratios average 1, but for that error, which would cause most false alarms.
    Cases that lie well behind may correct it, but never by more than such an error could be, so a
    slow drift still shows.
    """
    blocks = np.arange(0, len(ratios), _BLOCK)
    sums = np.add.reduceat((ratios - 1) * unchanged, blocks).cumsum()
    means = sums / (sum(usual.counts) + np.add.reduceat(unchanged, blocks, dtype=np.intp).cumsum())
    limit = _CORRECTION_ERRORS * error
    by_block = np.concatenate([np.zeros(_BLOCKS_BEHIND + 1), means.clip(-limit, limit)])
    correction: Floats = np.log1p(by_block).repeat(_BLOCK)[: len(ratios)]
    return correction
