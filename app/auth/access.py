"""Who is calling. With keys, whoever holds one; before any key exists, only this machine."""

import ipaddress
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from starlette.types import Scope

from app.audit.trail import AuditUnavailableError, Trail
from app.auth.keys import LOCAL_CALLER, Keyring
from app.http.problems import Refusal

if TYPE_CHECKING:
    from app.auth.tokens import Issuers

_PUBLIC_PATHS = frozenset({"/", "/docs", "/openapi.json", "/health/live", "/health/ready"})
_PUBLIC_PREFIXES = ("/static/",)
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

Headers = dict[bytes, bytes]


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


def is_public(path: str) -> bool:
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_PREFIXES)


def _is_cds_hooks(path: str) -> bool:
    return f"{path}/".startswith("/cds-services/")


class Access:
    def __init__(self, keyring: Keyring, trail: Trail, issuers: "Issuers | None" = None) -> None:
        self._keyring = keyring
        self._trail = trail
        self._issuers = issuers

    @property
    def locked(self) -> bool:
        """Callers need a key. To trust a JWT issuer is to have defined one."""
        return self._keyring.locked or self._issuers is not None

    async def caller(self, scope: Scope, headers: Headers, route: str) -> str:
        """The caller's name, as the audit trail records it."""
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = headers.get(b"x-api-key") or (key.strip() if scheme.lower() == b"bearer" else b"")
        if key and (name := self._keyring.caller(key)):
            return name
        if self._issuers and key.count(b".") == 2 and _is_cds_hooks(scope["path"]):
            try:
                return await self._issuers.caller(key, scope["path"], self._trail)
            except Refusal:
                self._trail.note_refused_key(route, scope["client"][0])
                raise
        if not self.locked:
            return _local_caller(scope, headers)
        if self._keyring.stale:
            raise AuditUnavailableError
        self._trail.note_refused_key(route, scope["client"][0], self._keyring.revoked_name(key))
        message = "Send a valid key as 'Authorization: Bearer KEY' or 'X-API-Key: KEY'."
        code = "invalid_key" if key else "missing_key"
        raise Refusal.because(401, code, message, {"www-authenticate": "Bearer"})


def _local_caller(scope: Scope, headers: Headers) -> str:
    """A proxy, or a page from elsewhere in a local browser, also connects from loopback."""
    host = headers.get(b"host", b"")
    if (
        is_loopback(scope["client"][0])
        and _names_loopback(host)
        and _FORWARDED.isdisjoint(headers)
        and headers.get(b"origin") in (None, b"http://" + host)
        and headers.get(b"sec-fetch-site") in (None, b"same-origin", b"none")
    ):
        return LOCAL_CALLER
    message = (
        "No key is defined, so only direct calls from this machine are answered. "
        "Make one with `clinfer keys add NAME`."
    )
    raise Refusal.because(403, "loopback_only", message)
