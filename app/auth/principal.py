"""Who a caller is, and what an authenticator must do to say so."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from models.errors import ClinferError

Headers = dict[bytes, bytes]
"""By lower-case name."""


class Right(StrEnum):
    RECORDS = "records"  # Read and search every caller's predictions.
    OUTCOMES = "outcomes"
    MONITORING = "monitoring"


@dataclass(frozen=True, slots=True)
class Principal:
    name: str
    """As the audit trail records it."""
    rights: frozenset[str] = frozenset()
    """What it may do besides predicting and reading its own records."""
    user: str | None = None
    """A person who has signed in, by the name that people know them by."""

    def require(self, right: Right) -> None:
        if right not in self.rights:
            raise ForbiddenError(
                "missing_right",
                f"This needs the right '{right}', which an administrator gives to a key "
                f"(`clinfer keys add NAME --allow {right}`) or to a group of people.",
            )

    @property
    def readable_caller(self) -> str | None:
        """The caller whose predictions it may read, or None for everyone's."""
        return None if Right.RECORDS in self.rights else self.name


@dataclass(slots=True)
class Credentials:
    """What a request shows of its sender."""

    secret: bytes
    """The X-API-Key header, or else the bearer token. Empty if there is neither."""
    headers: Headers
    path: str
    client_address: str


class Authenticator(Protocol):
    async def identify(self, credentials: Credentials) -> Principal | None:
        """The sender, or None to leave these credentials to the next authenticator.

        Raises UnidentifiedError for credentials that are of its kind, but not valid.
        """


class AccessError(ClinferError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class UnidentifiedError(AccessError):
    """The caller did not show who it is. `challenge` is for the WWW-Authenticate header."""

    def __init__(self, code: str, message: str, challenge: str = "Bearer") -> None:
        super().__init__(code, message)
        self.challenge = challenge


class SessionEndedError(UnidentifiedError):
    """A person's session has run out, or they signed out."""


class ForbiddenError(AccessError):
    """The caller may not do this."""
