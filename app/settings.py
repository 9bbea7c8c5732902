"""A server's settings and their defaults. `clinfer serve` has a flag for each."""

import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    state: Path
    host: str = "127.0.0.1"
    port: int = 8000
    require_key: bool = False
    workers: int = 1
    models: Path | None = None
    default_models: dict[str, str] = field(default_factory=dict)
    audit: str | None = field(default=None, repr=False)
    log_requests: bool = True
    request_timeout: float = 30
    max_in_flight: int = 1024
    code_map: Path | None = None
    max_age_months: int = 12
    patient_system: str | None = None
    cors_origins: tuple[str, ...] = ()
    jwt_issuers: dict[str, Path] = field(default_factory=dict)
    public_url: str | None = None
    sign_in: Path | None = None


def forget_service_link() -> None:
    """Kubernetes sets CLINFER_PORT=tcp://ADDRESS:PORT wherever a Service is named clinfer.

    That is where to call the Service, and says nothing of where to listen. Its other variables,
    such as CLINFER_SERVICE_HOST and CLINFER_AUDIT_PORT, have names that no setting has.
    """
    if os.environ.get("CLINFER_PORT", "").startswith(("tcp://", "udp://", "sctp://")):
        del os.environ["CLINFER_PORT"]
