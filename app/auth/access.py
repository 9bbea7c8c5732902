"""Finds a request's principal: by key, session or its protocol's own means, or as a local one."""

import ipaddress
from collections.abc import Collection, Sequence
from functools import lru_cache
from urllib.parse import urlsplit

from app.audit.errors import AuditUnavailableError
from app.audit.trail import Trail
from app.auth.keys import LOCAL_CALLER, Keyring
from app.auth.principal import (
    Authenticator,
    Credentials,
    ForbiddenError,
    Headers,
    Principal,
    Right,
    SessionEndedError,
    UnidentifiedError,
)

_LOCAL = Principal(LOCAL_CALLER, frozenset(Right))
_SEND_A_KEY = "Send a valid key as 'Authorization: Bearer KEY' or 'X-API-Key: KEY'."
_OR_SIGN_IN = "In a browser, you can sign in to the console instead."
_FORWARDED = frozenset(
    {
        b"forwarded",
        b"via",
        b"x-real-ip",
        b"x-forwarded-for",
        b"x-forwarded-host",
        b"x-forwarded-proto",
    }
)

_principal = lru_cache(maxsize=1024)(Principal)


def read_credentials(headers: Headers, path: str, client_address: str) -> Credentials:
    secret = headers.get(b"x-api-key")
    if not secret:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        secret = token.strip() if scheme.lower() == b"bearer" else b""
    return Credentials(secret, headers, path, client_address)


class ApiKeys:
    """Authenticates the holder of a key from `clinfer keys add`."""

    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring

    async def identify(self, credentials: Credentials) -> Principal | None:
        key = credentials.secret and self._keyring.active(credentials.secret)
        return _principal(key.name, key.rights) if key else None


class Access:
    def __init__(
        self,
        keyring: Keyring,
        trail: Trail,
        *,
        always_locked: bool,
        sessions: Authenticator | None = None,
        origins: Collection[str] = (),
    ) -> None:
        """`origins` are those whose pages the site lets call from a browser."""
        self._origins = {origin.encode() for origin in origins}
        self._keyring = keyring
        self._everywhere = (ApiKeys(keyring), *([sessions] if sessions else []))
        self._offers_sign_in = sessions is not None
        self._trail = trail
        self._always_locked = always_locked or self._offers_sign_in

    @property
    def locked(self) -> bool:
        """Every caller must show who it is. To set up an authenticator is to have defined a key."""
        return self._always_locked or self._keyring.locked

    async def principal(
        self, credentials: Credentials, authenticators: Sequence[Authenticator], route: str
    ) -> Principal:
        """Asks the keys, the sessions, then `authenticators`. Records a refusal under `route`."""
        if not self.locked:
            return _local_principal(credentials, self._origins)
        try:
            for authenticator in (*self._everywhere, *authenticators):
                if principal := await authenticator.identify(credentials):
                    return principal
            if self._keyring.stale:
                raise AuditUnavailableError
            if credentials.secret:
                raise UnidentifiedError("invalid_key", _SEND_A_KEY)
            if self._offers_sign_in:
                raise UnidentifiedError("sign_in_required", f"{_SEND_A_KEY} {_OR_SIGN_IN}")
            raise UnidentifiedError("missing_key", _SEND_A_KEY)
        except SessionEndedError:  # It happens to everyone, every day, and is no sign of misuse.
            raise
        except UnidentifiedError:
            revoked_name = self._keyring.revoked_name(credentials.secret)
            self._trail.note_refused_key(route, credentials.client_address, revoked_name)
            raise


def _local_principal(credentials: Credentials, origins: Collection[bytes]) -> Principal:
    """A proxy, or a page from elsewhere in a local browser, also connects from loopback."""
    headers = credentials.headers
    host, origin = headers.get(b"host", b""), headers.get(b"origin")
    is_own_page = origin in (None, b"http://" + host) and (
        headers.get(b"sec-fetch-site") in (None, b"same-origin", b"none")
    )
    if (
        is_loopback(credentials.client_address)
        and _names_loopback(host)
        and _FORWARDED.isdisjoint(headers)
        and (is_own_page or origin in origins)
    ):
        return _LOCAL
    raise ForbiddenError(
        "loopback_only",
        "No key is defined, so only direct calls from this machine are answered. "
        "Make one with `clinfer keys add NAME`.",
    )


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=64)
def _names_loopback(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header.decode()}").hostname or "")
    except ValueError:
        return False
