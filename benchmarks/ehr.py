"""Latency of FHIR and CDS Hooks through a real server, as a patient's record grows.

Run `python -m benchmarks.ehr`. One caller waits for each answer, and the audit trail is on. A
visit is 14 Observations, 7 of each eye, with a year's visits spread over the age limit.
"""

import json
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.tables import print_table
from tests.support.ehr import (
    LOCAL,
    PREDICT,
    bundle,
    concept,
    eye,
    form,
    hook,
    observation,
    patient,
    quantity,
    site,
)
from tests.support.server import serving

VISITS = (1, 10, 100)
UNMAPPED = 200
SECONDS_EACH = 3
WARM_UP = 5
VALUES = {
    "iop": 24,
    "md": -7.5,
    "psd": 8.2,
    "cct": 531,
    "rnfl_superior": 80,
    "rnfl_inferior": 70,
    "rnfl_temporal": 54,
}


def observations(visits):
    for visit in range(visits):
        when = (datetime.now(UTC) - timedelta(days=360 * visit / visits)).isoformat()
        for side in ("right", "left"):
            for at, (field, value) in enumerate(VALUES.items()):
                yield eye(field, value, side, id=f"{side}-{visit}-{at}", effectiveDateTime=when)


def requests():
    """Each as its name, how many Observations it has, its path and its body."""
    fhir = f"{PREDICT}?task=glaucoma"
    yield "`/predict`, one eye", "–", "/predict", {"task": "glaucoma", "features": VALUES}
    yield "FHIR form, one eye", "–", fhir, form(VALUES)
    records = [list(observations(visits)) for visits in VISITS]
    for record in records:
        yield "FHIR Bundle, both eyes", len(record), fhir, bundle(patient(), *record)
    for record in records:
        yield "CDS Hooks, two cards", len(record), "/cds-services/glaucoma", hook(*record)
    scan = {"valueQuantity": quantity(260, "um"), "bodySite": site("right eye")}
    unmapped = [observation(concept(LOCAL, str(code)), **scan) for code in range(UNMAPPED)]
    sent = hook(*records[0], examinations=bundle(*unmapped))
    count = len(records[0]) + UNMAPPED
    yield "CDS Hooks, with a full page of unmapped results", count, "/cds-services/glaucoma", sent


def milliseconds(port, path, body):
    connection, taken = HTTPConnection("127.0.0.1", port), []
    deadline = time.perf_counter() + SECONDS_EACH
    while (started := time.perf_counter()) < deadline or len(taken) < 5 * WARM_UP:
        connection.request("POST", path, body)
        response = connection.getresponse()
        answer = response.read()
        taken.append((time.perf_counter() - started) * 1000)
        if response.status != 200 or b"probabilit" not in answer:
            raise SystemExit(f"{path} gave no prediction: {answer[:500]!r}")
    connection.close()
    return taken[WARM_UP:]


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server:
        for name, count, path, sent in requests():
            body = json.dumps(sent).encode()
            taken = milliseconds(server.port, path, body)
            cuts = statistics.quantiles(taken, n=20, method="inclusive")
            size = f"{len(body) / 1000:.1f}"
            rows.append([name, count, size, f"{cuts[9]:.2f}", f"{cuts[18]:.2f}", len(taken)])
    print_table(["Request", "Observations", "Body, kB", "Median, ms", "p95, ms", "Calls"], rows)


if __name__ == "__main__":
    main()
