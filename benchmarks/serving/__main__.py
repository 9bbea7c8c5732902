"""clinfer's speed, in interleaved rounds: python -m benchmarks.serving [PART]...

Needs Linux, two cores, uv, wrk and the public data.
"""

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.serving import parts
from benchmarks.serving.contenders import ENVIRONMENTS, MODEL_SERVERS
from benchmarks.serving.load import CLIENT_CORE
from benchmarks.serving.rounds import Arena

USUAL = (parts.single, parts.alone, parts.batch, parts.beside, parts.upload, parts.boosted)
PARTS = {part.__name__: part for part in (*USUAL, parts.start, parts.models, parts.scale)}


def main():
    listed = "\n".join(f"  {name:9}{part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"parts (by default, the first {len(USUAL)}):\n{listed}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--seconds", type=int, default=3, help="of each round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--peer",
        action="append",
        choices=[*MODEL_SERVERS, "none"],
        help="a model server to run besides FastAPI + ONNX Runtime; by default, all",
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    peers = [name for name in options.peer or MODEL_SERVERS if name != "none"]
    os.sched_setaffinity(0, {CLIENT_CORE})
    # Not under /tmp, which may be in memory: the audit trail must sync to a disk.
    ENVIRONMENTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ENVIRONMENTS) as folder, ExitStack() as stack:
        arena = Arena(Path(folder), stack, peers, options.seconds, options.rounds)
        for part in [PARTS[name] for name in options.parts] or USUAL:
            print(f"{part.__doc__}\n", flush=True)
            part(arena)


if __name__ == "__main__":
    main()
