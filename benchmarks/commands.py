"""Time and memory of `clinfer --help` and `clinfer evaluate`: python -m benchmarks.commands"""

import tempfile
from pathlib import Path

from benchmarks.files import measured
from benchmarks.tables import print_table
from benchmarks.training import LARGE_TASK, write_generated
from tests.support.server import CLINFER

if __name__ == "__main__":
    results = {"`--help`": measured(CLINFER, "--help")}
    with tempfile.TemporaryDirectory() as folder:
        for rows in (1_000, 10_000, 100_000):
            write_generated(file := Path(folder) / "generated.csv", rows)
            results[f"`evaluate`, {rows:,} rows"] = measured(CLINFER, "evaluate", LARGE_TASK, file)
    table = [[name, f"{seconds:.2f}", f"{mb:.0f}"] for name, (seconds, _, mb) in results.items()]
    print_table(["Command", "Seconds", "Peak MB"], table)
