"""The trail's storage fails under load, and comes back."""

import os
import subprocess
from contextlib import contextmanager, suppress
from functools import partial

from benchmarks.drills.load import Finding, Load, new_key
from tests.support.postgres import running_postgres
from tests.support.server import eventually, serving

DISK_BYTES = 256 * 2**20
ROOM_BYTES = 4 * 2**20


def full_disk(folder):
    with _small_disk(folder / "state") as disk:
        filler = disk / "filler"

        def fill():
            """Nearly: the service's own writes take the last of the room."""
            free = os.statvfs(disk)
            with suppress(OSError):  # The service may take that room first, which is as good.
                filler.write_bytes(bytes(free.f_bavail * free.f_frsize - ROOM_BYTES))

        yield _outages("The disk fills, twice", folder, None, [fill, fill], filler.unlink)


def database_restarts(folder):
    with running_postgres() as postgres:
        stops = [partial(postgres.stop, mode) for mode in ("fast", "immediate")]
        name = "PostgreSQL is restarted, then crashes"
        yield _outages(name, folder, postgres.new_database(), stops, postgres.start)


def _outages(name, folder, url, faults, mend):
    key, while_down = new_key(folder, url), set()
    with serving(folder, env={"CLINFER_AUDIT": url or ""}) as server:
        load = Load(server.port, key)

        def health(kind):
            return server.client.get(f"/health/{kind}").status_code

        with load.running():
            load.wait_for(200, 1000)
            for fault in faults:
                fault()
                load.wait_for(503, 2000)
                while_down.add((health("live"), health("ready")))
                mend()
                eventually(lambda: health("ready") == 200)
                load.wait_for(200, 1000)
    kept, words = load.check_trail(folder / "state", url)
    live, ready = (", ".join(map(str, set(codes))) for codes in zip(*while_down, strict=True))
    return Finding(
        name,
        kept and set(load.statuses) == {200, 503} and while_down == {(200, 503)},
        f"{words}. Meanwhile {load.statuses[503]:,} calls got 503, readiness gave {ready} and "
        f"liveness {live}; it recovered with no restart",
    )


@contextmanager
def _small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", f"-osize={DISK_BYTES}", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
