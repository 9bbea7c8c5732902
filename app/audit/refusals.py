"""Gathers refused keys into few enough records that a flood cannot fill the disk."""

from collections import Counter

from app.audit.entry import Entry, event, storable

BURST = 20
SECONDS_PER_RECORD = 60
SOURCES_PER_RECORD = 10
_TEXT_LIMIT = 64

_RefusedCaller = tuple[str, str, str | None]


class Refusals:
    """Every refusal is counted. After a burst of records, there is one a minute."""

    def __init__(self) -> None:
        self._count = 0
        self._sources: Counter[_RefusedCaller] = Counter()
        self._next_due = float("-inf")

    def note(self, route: str, client: str, revoked_name: str | None) -> None:
        self._count += 1
        # A revoked key is always listed, once, so that a flood cannot hide its use.
        source = (route[:_TEXT_LIMIT], client[:_TEXT_LIMIT], revoked_name)
        if (
            source in self._sources
            or len(self._sources) < SOURCES_PER_RECORD
            or (revoked_name and all(name != revoked_name for *_, name in self._sources))
        ):
            self._sources[source] += 1

    def take(self, now: float) -> list[Entry]:
        """A record of the refusals since the last one, if there are any and it is due."""
        if not self._count or now < self._next_due:
            return []
        earliest = now - (BURST - 1) * SECONDS_PER_RECORD
        self._next_due = max(self._next_due, earliest) + SECONDS_PER_RECORD
        sources = [
            {"route": storable(route), "client": storable(client), "revoked": name, "count": count}
            for (route, client, name), count in self._sources.items()
        ]
        entry = event("key_refused", "", {"count": self._count, "sources": sources})
        self._count = 0
        self._sources.clear()
        return [entry]
