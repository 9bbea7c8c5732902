"""One attempt to sign in: what it must remember, and the person or the failure that it ends in."""

from enum import StrEnum, auto

from models.errors import ClinferError
from models.record import Record


class Attempt(Record):
    """It waits in the browser's cookie, so that any replica can finish it and none stores it."""

    state: str
    nonce: str
    code_verifier: str
    afresh_since: float | None
    """When the provider was told to ask the person again, if it was."""
    destination: str
    """The console's view to come back to, as a URL's fragment."""


class Person(Record):
    issuer: str
    subject: str
    name: str
    groups: list[str]

    @property
    def caller(self) -> str:
        """Their name in the trail. A user name would not do: it can change, or pass to another."""
        return f"oidc:{self.issuer}#{self.subject}"


class Failure(StrEnum):
    PROVIDER_DOWN = auto()
    DECLINED = auto()
    UNKNOWN_ATTEMPT = auto()
    NOT_ACCEPTED = auto()
    NO_LISTED_GROUP = auto()
    AUDIT_UNAVAILABLE = auto()


class SignInError(ClinferError):
    """Its text is the cause, for the log. The person is told only the kind of `failure`."""

    def __init__(self, failure: Failure, cause: str) -> None:
        super().__init__(cause)
        self.failure = failure
