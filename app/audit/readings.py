"""Makes the entries that say who was shown records: over HTTP, or by a command."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from app.audit.db import schema
from app.audit.entry import Entry, event, follow_up, storable
from app.audit.errors import AuditUnavailableError
from app.audit.records import EVERYTHING, Filter, moment
from app.audit.store import Store

logger = logging.getLogger("clinfer.audit")


def reads(
    predictions: Sequence[Mapping[str, Any]], caller: str, user: str | None, route: str
) -> list[Entry]:
    """One for each prediction, so that a patient's export says who has seen their records."""
    return [follow_up("read", caller, route, it, result=b"{}", user=user) for it in predictions]


def terms(wanted: Filter) -> dict[str, object]:
    """What was asked for. Of a term that names a person or their record, only that it was given."""
    given = {name: value for name, value in vars(wanted).items() if value is not None}
    described: dict[str, object] = {}
    for name, value in given.items():
        if name.endswith("_us"):
            described[name.removesuffix("_us")] = moment(value)
        else:
            described[name] = storable(value) if name in ("kind", "caller", "task") else True
    return described


def note_export(
    store: Store, actor: str, command: str, wanted: Filter = EVERYTHING, *, any_match: bool = True
) -> None:
    """Record that a command is about to hand records out.

    It goes ahead on a trail that takes no writes, since a full disk or a standby is when a copy is
    most needed, and whoever runs it can read the database anyway.
    """
    entry = event("export", actor, {"command": command, "terms": terms(wanted)})
    # Only with a match: to check that a person was erased must not bring their name back.
    named = wanted if any_match else replace(wanted, patient=None, reference=None)
    entry = entry._replace(
        patient=named.patient and storable(named.patient),
        reference=named.reference and storable(named.reference),
    )
    if store.version < schema.VERSION:
        logger.warning("This leaves no record: the trail is an older release's, and is only read.")
        return
    try:
        store.append([entry])
    except AuditUnavailableError as error:
        logger.warning("This leaves no record, because the trail cannot be written. %s", error)
