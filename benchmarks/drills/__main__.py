"""Failure drills, on loopback: python -m benchmarks.drills [NAME]...

They need Linux, Caddy, Helm and PostgreSQL, and root to mount the small disk that they fill.
"""

import sys
import tempfile
from pathlib import Path

import pytest

from benchmarks.drills import crashes, limits, memory, outages, rolling
from benchmarks.drills.load import Finding
from benchmarks.tables import print_table

DRILLS = {
    "kills": crashes.kills,
    "replicas": crashes.replicas,
    "rolling": rolling.rolling,
    "disk": outages.full_disk,
    "database": outages.database_restarts,
    "memory": memory.soak,
    "limits": limits.limits,
}


def findings(name):
    with tempfile.TemporaryDirectory(prefix="clinfer-drill-") as folder:
        try:
            yield from DRILLS[name](Path(folder))
        except (Exception, pytest.skip.Exception) as error:
            yield Finding(name, False, f"Did not finish: {error!r}")


def main(names):
    if not set(names) <= set(DRILLS):
        sys.exit(f"The drills are: {', '.join(DRILLS)}.")
    found = []
    for name in names or DRILLS:
        for finding in findings(name):
            print(finding, file=sys.stderr)
            found.append(finding)
    rows = [(f.drill, "passed" if f.passed else "FAILED", f.measured) for f in found]
    print_table(("Drill", "Outcome", "Measured"), rows)
    sys.exit(not all(finding.passed for finding in found))


if __name__ == "__main__":
    main(sys.argv[1:])
