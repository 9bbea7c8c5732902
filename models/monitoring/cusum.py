"""Finds the stretches of a series in which evidence of a change piles up: Page's CUSUM.

Each case adds its log likelihood ratio, of "changed" against "as before". An alarm is raised when
the sum has risen by a threshold from its lowest point, and ends when it has fallen as far again.
With no change, a rise of h has a chance of at most exp(-h) from any one start, however often
somebody looks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from models.record import Floats, Ints, Mask

CASES_A_YEAR = 2500
"""The volume that thresholds are set for. A busier year raises them, to keep its false alarms."""

Kind = Literal["shift", "gaps", "calibration", "missed"]

_FIRST_LOOK_AHEAD = 4096
_FEWEST_PAIRS = 30
_CHANCE_ERRORS = 3


class Episode(NamedTuple):
    """Positions in a series."""

    start: int
    """The likeliest first case of the change."""
    raised: int
    end: int | None
    """The likeliest last case of the change, or None while it lasts."""

    @property
    def cases(self) -> slice:
        return slice(self.start, None if self.end is None else self.end + 1)


@dataclass(frozen=True)
class Change:
    """An alarm, before it is put into words."""

    kind: Kind
    episode: Episode
    rose: bool
    expected: float
    observed: float
    """Means of a field, or shares of cases, over the episode."""
    count: int
    """The cases behind `observed`."""
    field: str | None = None
    category: str | None = None
    """The field's category, or the class, whose share changed."""
    step: int = 0
    """How many lasting changes it comes on top of. Past 0, `expected` is the level of the last."""

    def among(self, positions: Ints) -> "Change":
        """From a series that holds only these positions, to the whole one."""
        start, raised, end = self.episode
        last = None if end is None else int(positions[end])
        return replace(self, episode=Episode(int(positions[start]), int(positions[raised]), last))


@dataclass(frozen=True)
class Arrivals:
    """Whose each case is, and when. The cases are in order of time."""

    patient: Ints
    """Numbers the patients from 0. A case that names nobody has a number of its own."""
    named: Mask
    day: Ints

    def where(self, which: Mask | Ints | slice) -> "Arrivals":
        return Arrivals(self.patient[which], self.named[which], self.day[which])

    def clusters(self, days: int) -> "Clusters":
        """A patient's cases in one period of so many days belong together."""
        period = (self.day - self.day.min()) // days
        cluster = np.unique(self.patient * (period.max() + 1) + period, return_inverse=True)[1]
        return Clusters(cluster, self.named)

    @cached_property
    def busyness(self) -> Floats:
        """What to add to a threshold at each case, for the volume of the year before it."""
        in_year = np.arange(1, len(self.day) + 1) - self.day.searchsorted(self.day - 364)
        allowance: Floats = np.log(np.maximum(in_year / CASES_A_YEAR, 1))
        return allowance


class Likeness(NamedTuple):
    """Correlations between cases that are not separate pieces of evidence."""

    within_patient: float
    of_neighbours: float
    """Of cases that name nobody. Two eyes, or one case asked twice, come one after the other."""


@dataclass(frozen=True)
class Clusters:
    cluster: Ints
    named: Mask

    def where(self, which: Ints | slice) -> "Clusters":
        return Clusters(self.cluster[which], self.named[which])

    @cached_property
    def others(self) -> Ints:
        """For each case, how many more its cluster has."""
        return np.bincount(self.cluster)[self.cluster] - 1

    def likeness(self, series: Floats) -> Likeness:
        """NaN is a gap. With too few pairs to tell, a patient's cases count as one."""
        present = ~np.isnan(series)
        cluster, series, named = self.cluster[present], series[present], self.named[present]
        if not len(series) or not series.std():
            return Likeness(1, 0)
        scores = (series - series.mean()) / series.std()
        sizes = np.bincount(cluster)
        pairs = (sizes * (sizes - 1)).sum()
        products = (np.bincount(cluster, scores) ** 2).sum() - (scores**2).sum()
        within = np.clip(products / pairs, 0, 1) if pairs >= 2 * _FEWEST_PAIRS else 1
        unnamed = scores[~named]
        if len(unnamed) < _FEWEST_PAIRS:
            return Likeness(float(within), 0)
        neighbours = float(np.mean(unnamed[1:] * unnamed[:-1]))
        beyond_chance = neighbours > _CHANCE_ERRORS / np.sqrt(len(unnamed))
        return Likeness(float(within), min(neighbours, 1) if beyond_chance else 0)

    def weights(self, likeness: Likeness) -> Floats:
        """One over each case's design effect, so that two like eyes weigh about as one."""
        effect = 1 + self.others * likeness.within_patient
        if likeness.of_neighbours:
            # Two would allow for the neighbours, but such patients also come back unseen.
            effect += 3 * likeness.of_neighbours * ~self.named
        return 1 / effect


def episodes(evidence: Floats, threshold: Floats) -> Iterator[Episode]:
    """Both are by case. `evidence` is each one's log likelihood ratio."""
    walk = np.concatenate([[0], evidence.cumsum()])
    origin = 0
    while rise := _first_move(walk, threshold, origin, 1):
        lowest, raised = rise
        fall = _first_move(walk, threshold, raised, -1)
        yield Episode(lowest, raised - 1, fall[0] - 1 if fall else None)
        if not fall:
            return
        origin = fall[1]


def _first_move(walk: Floats, threshold: Floats, origin: int, sign: int) -> tuple[int, int] | None:
    """Where the walk turned, and where it had first gone a threshold from there in this sense."""
    start, reach = origin, _FIRST_LOOK_AHEAD
    extreme = sign * walk[origin]
    while start < len(threshold):  # In growing pieces, so that many episodes take linear time.
        piece = sign * walk[start + 1 : start + 1 + reach]
        extremes = np.minimum(np.minimum.accumulate(piece), extreme)
        crossed = piece - extremes >= threshold[start : start + reach]
        if crossed.any():
            crossing = start + 1 + int(crossed.argmax())
            backwards = sign * walk[origin:crossing][::-1]
            return crossing - 1 - int(backwards.argmin()), crossing
        start, reach, extreme = start + reach, min(2 * reach, 65_536), extremes[-1]
    return None


def odds_evidence(happened: Mask, risk: Floats | float, factor: float) -> Floats:
    """Each case's log likelihood ratio, of odds `factor` times those of `risk` against `risk`."""
    evidence: Floats = happened * np.log(factor) - np.log1p(risk * (factor - 1))
    return evidence


def merged(changes: list[Change]) -> list[Change]:
    """One subject's changes that overlap in time are one piece of news, told by the first."""
    kept: list[Change] = []
    for change in sorted(changes, key=lambda change: change.episode.raised):
        end = kept[-1].episode.end if kept else -1
        if end is not None and end < change.episode.raised:
            kept.append(change)
        elif end is not None and (change.episode.end is None or change.episode.end > end):
            kept[-1] = replace(kept[-1], episode=kept[-1].episode._replace(end=change.episode.end))
    return kept
