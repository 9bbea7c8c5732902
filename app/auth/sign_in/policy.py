"""Reads the file of `--sign-in`: the provider, the groups that are let in, and for how long."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from app.auth.access import is_loopback
from app.auth.principal import Right
from models.record import Record

_Text = Annotated[str, Field(min_length=1)]


def is_private_channel(url: str) -> bool:
    """Whether what is sent to this address is hidden from the network."""
    parts = urlsplit(url)
    if not parts.hostname:
        return False
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))


class SignInPolicy(Record):
    issuer: str
    client_id: _Text
    groups: Annotated[dict[str, frozenset[Right]], Field(min_length=1)]
    """The rights of each group that is let in, by the provider's name for it."""
    ca_file: Path | None = None
    """Trusted in place of the system's certificate authorities."""
    scopes: tuple[str, ...] = ("profile",)
    groups_claim: _Text = "groups"
    name_claim: _Text = "preferred_username"
    idle_minutes: Annotated[float, Field(gt=0, le=24 * 60)] = 15
    max_hours: Annotated[float, Field(gt=0, le=7 * 24)] = 12

    @field_validator("issuer")
    @classmethod
    def _is_an_issuer(cls, issuer: str) -> str:
        if not is_private_channel(issuer):
            raise ValueError("write it as https://HOST[/PATH], exactly as the provider does")
        if "/.well-known/" in issuer:
            raise ValueError("leave out /.well-known/ and what follows it")
        return issuer

    @classmethod
    def read(cls, path: Path) -> Self:
        policy = cls.from_toml(path, "sign-in file")
        ca_file = policy.ca_file and path.parent / policy.ca_file.expanduser()
        return policy.model_copy(update={"ca_file": ca_file})

    def rights_of(self, groups: Iterable[str]) -> frozenset[str] | None:
        """Those of all the listed groups among these, or None if there is no such group."""
        listed = [self.groups[group] for group in groups if group in self.groups]
        return frozenset[str]().union(*listed) if listed else None
