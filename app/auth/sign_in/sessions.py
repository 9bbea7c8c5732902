"""Keeps people's sessions in the trail's database, where every replica looks at each request.

The browser holds a random secret, and the database only its SHA-256. No token of the provider's
is kept.
"""

import secrets
from hashlib import sha256

from app.audit.db.database import Connection
from app.audit.entry import event, now_us, storable
from app.audit.store import extend
from app.audit.trail import Trail
from app.auth.principal import Credentials, Principal, SessionEndedError
from app.auth.sign_in.attempt import Failure, Person, SignInError
from app.auth.sign_in.policy import SignInPolicy
from app.auth.sign_in.site import SESSION_COOKIE, Site
from models.record import Record

_TOPIC = "session"
_THIS_ONE = f"topic = '{_TOPIC}' AND name = ?"
# Use is noted once in this share of the idle time, so that most requests write nothing.
_RENEWALS = 60


class _StoredSession(Record):
    person: Person
    began_us: int


class Sessions:
    """An authenticator, for the holder of a session's cookie."""

    def __init__(self, policy: SignInPolicy, site: Site, trail: Trail) -> None:
        self.policy = policy
        self.site = site
        self._trail = trail
        self._database = trail.store.database
        self._idle_us = round(policy.idle_minutes * 60e6)
        self._longest_us = round(policy.max_hours * 3600e6)

    async def begin(self, person: Person) -> str:
        """The new session's secret."""
        return await self._trail.ask(self._begin, person)

    async def end(self, secret: str) -> None:
        await self._trail.ask(self._end, secret)

    async def identify(self, credentials: Credentials) -> Principal | None:
        secret = self.site.read_cookie(credentials.headers, SESSION_COOKIE)
        if not secret or credentials.secret:  # Whoever sends a key means to be judged by it.
            return None
        self.site.require_own_page(credentials.headers)
        if principal := await self._trail.ask(self._resume, secret):
            return principal
        raise SessionEndedError("session_ended", "Your session has ended. Sign in again.")

    def _begin(self, person: Person) -> str:
        listed = sorted(self.policy.groups.keys() & person.groups)
        rights = self.policy.rights_of(listed)
        if rights is None:
            with self._database.transaction() as connection:
                self._note(connection, "sign_in_refused", person)
            raise SignInError(
                Failure.NO_LISTED_GROUP,
                f"The claim {self.policy.groups_claim!r} of {person.name!r} has no listed group. "
                f"It has {person.groups}.",
            )
        secret, now = secrets.token_urlsafe(32), now_us()
        session = _StoredSession(person=person.model_copy(update={"groups": listed}), began_us=now)
        with self._database.transaction() as connection:
            connection.run(
                "DELETE FROM audit_state WHERE topic = ? AND expires_us < ?", _TOPIC, now
            )
            connection.run(
                "INSERT INTO audit_state VALUES (?, ?, ?, ?)",
                *(_TOPIC, _name(secret), session.model_dump_json().encode(), now + self._idle_us),
            )
            self._note(connection, "signed_in", person, groups=listed, rights=sorted(rights))
        return secret

    def _resume(self, secret: str) -> Principal | None:
        """Judged by today's policy, so that a group that was taken off it is out at once."""
        name, now = _name(secret), now_us()
        rows = self._database.run(
            f"SELECT value, expires_us FROM audit_state WHERE {_THIS_ONE} AND expires_us > ?",
            *(name, now),
        )
        if not rows:
            return None
        [(stored, expires_us)] = rows
        session = _StoredSession.model_validate_json(stored)
        person = session.person
        rights = self.policy.rights_of(person.groups)
        is_too_old = now > session.began_us + self._longest_us
        if rights is None or is_too_old or person.issuer != self.policy.issuer:
            return None
        renewed_us = now + self._idle_us
        if abs(renewed_us - expires_us) > self._idle_us // _RENEWALS:
            with self._database.transaction() as connection:
                connection.run(
                    f"UPDATE audit_state SET expires_us = ? WHERE {_THIS_ONE}", renewed_us, name
                )
        return Principal(storable(person.caller), rights, storable(person.name))

    def _end(self, secret: str) -> None:
        name = _name(secret)
        query = f"SELECT value FROM audit_state WHERE {_THIS_ONE}"
        if not self._database.run(query, name):  # Anyone can ask, so take no lock for nothing.
            return
        with self._database.transaction() as connection:
            for (stored,) in connection.run(query, name):
                connection.run(f"DELETE FROM audit_state WHERE {_THIS_ONE}", name)
                person = _StoredSession.model_validate_json(stored).person
                self._note(connection, "signed_out", person)

    def _note(self, connection: Connection, kind: str, person: Person, **details: object) -> None:
        if self._trail.enabled:
            entry = event(kind, storable(person.caller), details)
            extend(connection, [entry._replace(user=storable(person.name))])


def _name(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
