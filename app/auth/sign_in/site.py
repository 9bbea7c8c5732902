"""The address at which browsers see the service, and the rules for cookies that follow from it."""

from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from app.auth.principal import ForbiddenError, Headers
from app.auth.sign_in.policy import is_private_channel
from models.errors import DefinitionError


class Cookie(NamedTuple):
    name: str
    same_site: Literal["strict", "lax"]


SESSION_COOKIE = Cookie("clinfer-session", "strict")
# Lax, because these must come with a navigation from another site.
ATTEMPT_COOKIE = Cookie("clinfer-attempt", "lax")
USED_COOKIE = Cookie("clinfer-used", "lax")
"""Somebody has signed in from this browser lately, so the next person may be somebody else."""


class Site:
    def __init__(self, public_url: str | None) -> None:
        if not public_url or not is_private_channel(public_url):
            raise DefinitionError(
                "--sign-in needs --public-url, the https:// address at which people open the "
                "console. Plain http:// is only for this machine."
            )
        self.url = public_url
        parts = urlsplit(public_url)
        self._is_secure = parts.scheme == "https"
        self._path = f"{parts.path}/"
        host = parts.netloc.lower().removesuffix(":443" if self._is_secure else ":80")
        self._origin = f"{parts.scheme}://{host}".encode()
        # Browsers let no other host set a __Host- cookie, but it cannot be limited to a path.
        self._prefix = ("__Secure-" if parts.path else "__Host-") if self._is_secure else ""

    def set_cookie(self, cookie: Cookie, value: str, seconds: float | None = None) -> str:
        """A Set-Cookie header. With no `seconds`, it lasts until the browser is closed."""
        return (
            f"{self._prefix}{cookie.name}={value}; Path={self._path}; HttpOnly; "
            f"SameSite={cookie.same_site.title()}"
            + ("; Secure" if self._is_secure else "")
            + ("" if seconds is None else f"; Max-Age={round(seconds)}")
        )

    def read_cookie(self, headers: Headers, cookie: Cookie) -> str | None:
        """None also if there are two: a neighbouring host has then planted one."""
        # Not http.cookies, which gives up at another application's malformed cookie.
        sent = headers.get(b"cookie", b"").decode("latin-1").split(";")
        pairs = (pair.strip().partition("=") for pair in sent)
        values = [value for name, _, value in pairs if name == self._prefix + cookie.name]
        return values[0] if len(values) == 1 else None

    def require_own_page(self, headers: Headers) -> None:
        """SameSite alone would trust every other host of the hospital's domain."""
        if sender := headers.get(b"sec-fetch-site"):
            is_own_page = sender in (b"same-origin", b"none")
        else:
            is_own_page = headers.get(b"origin") in (None, self._origin)
        if not is_own_page:
            raise ForbiddenError(
                "cross_site", "A person's session serves only this service's own pages. Use a key."
            )
