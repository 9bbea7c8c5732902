"""The image's entry point: `health`, or any clinfer command. The first `serve` makes a key."""

import json
import os
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path

from app.settings import Settings, forget_service_link


def is_ready() -> bool:
    forget_service_link()
    port = int(os.environ.get("CLINFER_PORT", Settings.port))
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/health/ready")
        return connection.getresponse().status == 200


def make_first_key(state: Path) -> None:
    """Only if there has never been one. Revoked keys count, so a restart reopens nothing."""
    from app.audit.errors import AuditError
    from app.audit.store import open_store
    from app.auth.keys import add_key, list_keys

    with open_store(state, os.environ.get("CLINFER_AUDIT")) as store:
        if list_keys(store):
            return
        # Opened first: a key that could not be written down would be lost.
        with tempfile.NamedTemporaryFile("w", dir=state, buffering=1) as owner_only:
            try:
                print(add_key(store, "first", "server:"), file=owner_only)
            except AuditError:
                if list_keys(store):  # Another replica made it.
                    return
                raise
            os.fsync(owner_only)
            (state / "first-key").unlink(missing_ok=True)  # Of a trail that is no longer in use.
            os.link(owner_only.name, state / "first-key")
    message = (
        f"Made a key named first, in {state}/first-key. Read it with `docker compose exec clinfer "
        "cat first-key`, then delete that file."
    )
    line = {"time": datetime.now(UTC).isoformat(), "level": "info", "message": message}
    print(json.dumps(line), file=sys.stderr, flush=True)


def main(arguments: list[str]) -> None:
    from models.errors import ClinferError

    try:
        if arguments == ["health"]:
            sys.exit(not is_ready())
        if arguments[:1] == ["serve"] and "--help" not in arguments:
            make_first_key(Path(os.environ["CLINFER_STATE"]))
    except (ClinferError, OSError) as error:
        sys.exit(f"clinfer: {error}")
    os.execv(Path(sys.executable).with_name("clinfer"), ["clinfer", *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
