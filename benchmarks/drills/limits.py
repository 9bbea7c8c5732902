"""The most that the stated limits let in, from many callers at once, against the memory cap."""

import asyncio
import re
import resource
from collections import Counter
from contextlib import suppress
from pathlib import Path

from benchmarks.drills.crowds import crowds
from benchmarks.drills.load import NO_RESPONSE, Finding, Load, counted, new_key, post, read_response
from benchmarks.drills.memory import mebibytes
from tests.support.server import serving

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"
PATIENCE_SECONDS = 600


def limits(folder):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    key = new_key(folder)
    with serving(folder) as server:
        yield from press(server.port, key, server.process.pid)


def press(port, key, pid):
    """One crowd after another on the same process, so that what one leaves behind counts."""
    cap = int(re.search(r"MEMORY_LIMIT:-(\d+)m", COMPOSE_FILE.read_text())[1])
    for crowd in crowds():
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
        statuses, child_peak = asyncio.run(_watched(_arrive(crowd, port, key), pid))
        peak, afterwards = mebibytes(pid, "VmHWM") + child_peak, Load(port, key)
        afterwards.send(100)
        # A caller may find no room, or on a busy machine run out of time to send.
        in_order = {crowd.status, 503, 408, *crowd.also}
        as_stated = crowd.status in statuses and set(statuses) <= in_order
        yield Finding(
            crowd.name,
            as_stated and peak < cap and afterwards.statuses == {200: 100},
            f"{counted(statuses)}; peak {peak:.0f} of {cap} MiB",
        )


async def _watched(arrival, pid):
    """Its result, and the peak of the process in which the server reads uploads."""
    task, peak = asyncio.create_task(arrival), 0
    while not task.done():
        await asyncio.wait([task], timeout=0.02)
        with suppress(OSError, TypeError):  # It can end at any moment.
            lists = Path(f"/proc/{pid}/task").glob("*/children")
            children = [child for path in lists for child in path.read_text().split()]
            peak = max(peak, sum(mebibytes(child, "VmHWM") for child in children))
    return task.result(), peak


async def _arrive(crowd, port, key):
    requests = [memoryview(post(path, body, key))[: crowd.stop_at] for path, body in crowd.requests]
    writers = []

    async def call(request):
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writers.append(writer)
            writer.write(request)
            if crowd.reads:
                return (await read_response(reader))[0]
            return int((await reader.readexactly(len("HTTP/1.1 200")))[-3:])
        except (OSError, asyncio.IncompleteReadError):
            return NO_RESPONSE

    statuses = Counter()
    async with asyncio.timeout(PATIENCE_SECONDS):
        for _ in range(crowd.waves):
            wave = (call(requests[at % len(requests)]) for at in range(crowd.callers))
            statuses.update(await asyncio.gather(*wave))
    for writer in writers:
        writer.transport.abort()
    return statuses
