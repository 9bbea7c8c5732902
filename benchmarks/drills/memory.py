"""A long run with model changes, which shows a leak as growth."""

import re
from pathlib import Path
from statistics import median

from benchmarks.drills.load import TASK, Finding, Load, new_key
from models.output import replacing
from models.store.catalog import SHIPPED_MODELS, model_path
from tests.support.server import eventually, serving

RELOADS = 100
REQUESTS_PER_RELOAD = 10_000
# Ten bytes a request, or a tenth of a MiB a reload.
MOST_GROWTH_MIB = 8


def mebibytes(pid, measure):
    """VmRSS is the memory in use now, and VmHWM its peak."""
    return int(re.search(rf"{measure}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def soak(folder):
    key, site, samples = new_key(folder), folder / "models", []
    shipped = model_path(SHIPPED_MODELS, TASK, "additive").read_bytes()
    site.mkdir()
    with serving(folder, "--models", site) as server:
        load = Load(server.port, key)

        def version():
            card = server.client.get(f"/tasks/{TASK}/models/additive", headers={"x-api-key": key})
            return card.json()["model_version"]

        for reload in range(1, RELOADS + 1):
            before = version()
            with replacing(site / "additive.json") as file:
                file.write(shipped + b" " * reload)  # Other bytes are another version.
            load.send(REQUESTS_PER_RELOAD)
            eventually(lambda before=before: version() != before)
            load.answers.clear()
            samples.append(mebibytes(server.process.pid, "VmRSS"))
    tenth = RELOADS // 10
    early, late = median(samples[tenth : 2 * tenth]), median(samples[-tenth:])
    yield Finding(
        f"{load.statuses.total():,} requests and {RELOADS} model reloads",
        not load.failed and late - early < MOST_GROWTH_MIB,
        f"{load.failed} failed. {early:.0f} MiB in the second tenth of the run, "
        f"{late:.0f} MiB in the last, {max(samples):.0f} MiB at most",
    )
