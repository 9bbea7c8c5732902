"""Makes, revokes and checks API keys, under one name for each calling system.

Only a key's SHA-256 is stored. It has 256 random bits, so a slow password hash would add nothing.
"""

import logging
import re
import secrets
import threading
from collections.abc import Collection
from hashlib import sha256
from hmac import compare_digest
from time import monotonic
from typing import NamedTuple

from app.audit.db.database import Connection, Database
from app.audit.db.schema import tables
from app.audit.entry import event, now_us
from app.audit.errors import AuditError
from app.audit.store import Store, extend

# Who a loopback caller is while no key exists. Callers that the service names otherwise have a
# colon in their name, which a key's name cannot have.
LOCAL_CALLER = "local"

REFRESH_SECONDS = 0.2
TRUST_SECONDS = 30.0

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_ID_BYTES = 6

logger = logging.getLogger("clinfer.audit")


class ApiKey(NamedTuple):
    name: str
    hash: bytes
    added_us: int
    revoked_us: int | None
    rights: frozenset[str]

    @property
    def id(self) -> str:
        return self.hash[:_ID_BYTES].hex()


def list_keys(store: Store) -> list[ApiKey]:
    """Every key there has ever been, oldest first."""
    return _read(store, store.database)


def _read(store: Store, reader: Connection | Database) -> list[ApiKey]:
    rows = reader.run(f"SELECT {store.select('audit_keys')} FROM audit_keys ORDER BY added_us")
    return [ApiKey._make((*row[:-1], frozenset((row[-1] or "").split()))) for row in rows]


def add_key(
    store: Store,
    name: str,
    actor: str = "cli:",
    *,
    rotate: bool = False,
    rights: Collection[str] | None = None,
) -> str:
    """A new key. Only with `rotate` may it take a used name, and so read that name's records.

    Given no `rights`, it has none, or else those of the key that it replaces.
    """
    if not _NAME.fullmatch(name):
        raise AuditError("A key's name is up to 64 letters, digits, '.', '_' or '-', as in pacs-1.")
    if name.lower() == LOCAL_CALLER:
        raise AuditError(f"The name '{name}' is kept for callers with no key. Choose another.")
    secret = f"clinfer_{secrets.token_hex(32)}"
    with store.database.transaction() as connection:
        namesakes = [key for key in _read(store, connection) if key.name.lower() == name.lower()]
        if namesakes and not rotate:
            raise AuditError(
                f"The name '{namesakes[0].name}' has been used, and a new key under it could read "
                "its records. Choose another, or add --rotate if this is the same system."
            )
        if rotate and not namesakes:
            raise _unknown(name)
        # Later than the key that it replaces, whatever this host's clock says.
        added_us = max([now_us(), *(key.added_us + 1 for key in namesakes)])
        name = namesakes[0].name if namesakes else name
        if rights is None:
            rights = namesakes[-1].rights if namesakes else ()
        key = ApiKey(name, sha256(secret.encode()).digest(), added_us, None, frozenset(rights))
        connection.insert(tables()["audit_keys"], [(*key[:-1], " ".join(sorted(key.rights)))])
        _note(connection, "key_added", actor, key)
    return secret


def revoke_keys(
    store: Store, name: str, actor: str = "cli:", *, keep_newest: bool = False
) -> list[ApiKey]:
    """Revoke the name's keys, and return those that were active."""
    with store.database.transaction() as connection:
        namesakes = [key for key in _read(store, connection) if key.name.lower() == name.lower()]
        if not namesakes:
            raise _unknown(name)
        chosen = namesakes[:-1] if keep_newest else namesakes
        active = [key for key in chosen if key.revoked_us is None]
        for key in active:
            connection.run(
                "UPDATE audit_keys SET revoked_us = ? WHERE hash = ?", now_us(), key.hash
            )
            _note(connection, "key_revoked", actor, key)
    return active


def _note(connection: Connection, kind: str, actor: str, key: ApiKey) -> None:
    details = {"name": key.name, "key_id": key.id, "rights": sorted(key.rights)}
    extend(connection, [event(kind, actor, details)])


def _unknown(name: str) -> AuditError:
    return AuditError(f"No key is named {name!r}. `clinfer keys list` shows the names.")


class Keyring:
    """The keys in memory, for checking each request. `start` keeps them up to date."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._ever_had_a_key = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="keyring", daemon=True)
        self.refresh()

    @property
    def stale(self) -> bool:
        """The store has been unreadable for too long to rule out a revocation."""
        return monotonic() > self._trusted_until

    @property
    def locked(self) -> bool:
        """Callers need a key: one has been defined at some time, or may have been."""
        return self._ever_had_a_key or self.stale

    def active(self, key: bytes) -> ApiKey | None:
        """The key with this secret, unless it is revoked or the keyring is stale."""
        known = self._find(key)
        return known if known and known.revoked_us is None and not self.stale else None

    def revoked_name(self, key: bytes) -> str | None:
        known = self._find(key)
        return known.name if known and known.revoked_us is not None else None

    def _find(self, key: bytes) -> ApiKey | None:
        digest = sha256(key).digest()
        known = self._by_id.get(digest[:_ID_BYTES])
        return known if known and compare_digest(known.hash, digest) else None

    def refresh(self) -> None:
        asked = monotonic()
        self._by_id = {key.hash[:_ID_BYTES]: key for key in list_keys(self._store)}
        self._ever_had_a_key |= bool(self._by_id)
        self._trusted_until = asked + TRUST_SECONDS

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(1)

    def _follow(self) -> None:
        failing = False
        while not self._closing.wait(REFRESH_SECONDS):
            try:
                self.refresh()
                failing = False
            except AuditError as error:
                if not failing:
                    logger.error("The keys cannot be refreshed. %s", error)
                failing = True
