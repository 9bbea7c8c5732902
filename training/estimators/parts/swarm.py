"""Searches whole-number points for the one with the most food, by an artificial fish swarm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from models.record import Floats, Ints

Point = tuple[int, ...]


@dataclass
class Bulletin:
    """Every point that was tasted, in order, with its food. None is evaluated twice."""

    tried: dict[Point, float] = field(default_factory=dict)

    @property
    def fits(self) -> int:
        return len(self.tried)

    @property
    def best(self) -> Point:
        return max(self.tried, key=self.tried.__getitem__)


@dataclass
class Swarm:
    """Fish swim in the unit cube, which `bounds` stretches over each dimension's (least, most)."""

    food: Callable[..., float]
    """Takes a point's coordinates."""
    bounds: Sequence[tuple[int, int]]
    seed: int = 0
    fish: int = 10
    rounds: int = 20
    prey_attempts: int = 10
    step: float = 0.1
    visual: float = 0.4
    crowding: float = 0.618
    """A neighbourhood that holds this share of the school, or more, is too crowded to join."""
    shrinking: float = 0.93
    """What each round multiplies the step and the visual range by."""
    most_fits: float = np.inf
    """After this many, new points are no longer tasted."""

    def __post_init__(self) -> None:
        self.board = Bulletin()
        self._generator = np.random.default_rng(self.seed)
        self._scale = 1.0

    def search(self) -> Bulletin:
        school = self._generator.random((self.fish, len(self.bounds)))
        for position in school:
            self.taste(position)
        for _ in range(self.rounds):
            for index, position in enumerate(school):
                others = np.delete(school, index, axis=0)
                seen = others[
                    np.linalg.norm(others - position, axis=1) <= self.visual * self._scale
                ]
                moves = [self.swarm(position, seen), self.follow(position, seen)]
                options = [move for move in moves if move is not None] or [self.prey(position)]
                school[index] = max(options, key=self.taste)
            self._scale *= self.shrinking
        return self.board

    def taste(self, position: Floats) -> float:
        low, high = np.array(self.bounds).T
        nearest: Ints = np.rint(low + position * (high - low)).astype(np.intp)
        point = tuple(nearest.tolist())
        if point not in self.board.tried and self.board.fits < self.most_fits:
            self.board.tried[point] = self.food(*point)
        return self.board.tried.get(point, -np.inf)

    def swarm(self, position: Floats, seen: Floats) -> Floats | None:
        """Toward the centre of the fish in sight, if it is better and not crowded."""
        return self._join(position, seen.mean(axis=0)) if self._has_room(seen) else None

    def follow(self, position: Floats, seen: Floats) -> Floats | None:
        """Toward the best fish in sight, if it is better and not crowded."""
        return self._join(position, max(seen, key=self.taste)) if self._has_room(seen) else None

    def prey(self, position: Floats) -> Floats:
        """Toward the first better spot that it happens to see, or else at random."""
        for _ in range(self.prey_attempts):
            move = self._join(position, self._within(position, self.visual))
            if move is not None:
                return move
        return self.wander(position)

    def wander(self, position: Floats) -> Floats:
        return self._within(position, self.step)

    def _has_room(self, seen: Floats) -> bool:
        return 0 < len(seen) < self.crowding * self.fish

    def _join(self, position: Floats, target: Floats) -> Floats | None:
        if self.taste(target) <= self.taste(position):
            return None
        stride = self.step * self._scale * self._generator.random()
        return position + (target - position) * min(stride / np.linalg.norm(target - position), 1)

    def _within(self, position: Floats, reach: float) -> Floats:
        direction = self._generator.standard_normal(len(position))
        distance = reach * self._scale * self._generator.random()
        return np.clip(position + direction / np.linalg.norm(direction) * distance, 0, 1)
