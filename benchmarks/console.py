"""How soon the console shows its tasks, over fast and slow links: python -m benchmarks.console

Needs Chromium and Caddy. `--program PROGRAM` measures another install of `clinfer`. Chromium keeps
nothing from a site whose certificate it does not trust, so the proxy's rows have no next visit.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.tables import print_table
from tests.support.browser import chromium
from tests.support.proxy import proxying
from tests.support.server import CLINFER, serving

LINKS = {"Local": (0, 10**9), "100 ms, 2 Mbit/s": (100, 2 * 10**6)}
# The tasks are drawn as soon as the last thing that the page asks for has come.
_SECONDS = """Math.max(...performance.getEntries().map(it => it.responseEnd ?? 0)) / 1000"""
_BYTES = """performance.getEntriesByType("resource").reduce((n, it) => n + it.transferSize, 0)"""


def two_visits(browser, url, key, latency_ms, bits_a_second):
    """Seconds and kB, for a browser's first visit and its next."""
    figures = []
    headers = {"x-api-key": key}
    with browser.new_context(extra_http_headers=headers, ignore_https_errors=True) as context:
        for _ in range(2):
            page = context.new_page()
            tools, rate = context.new_cdp_session(page), bits_a_second / 8
            link = {"latency": latency_ms, "downloadThroughput": rate, "uploadThroughput": rate}
            tools.send("Network.enable")
            tools.send("Network.emulateNetworkConditions", {"offline": False, **link})
            page.goto(url, wait_until="commit")
            page.locator("main a[href*=glaucoma]").first.wait_for()
            figures += [page.evaluate(_SECONDS), page.evaluate(_BYTES) / 1000]
            page.close()
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=CLINFER)
    parser.add_argument("--repeats", type=int, default=3, help="The median is shown.")
    options, rows = parser.parse_args(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder), program=options.program) as server,
        proxying(Path(folder), server.port) as proxy,
        chromium() as browser,
    ):
        key = server.add_key("benchmark")
        for way, url in {"Direct": server.url, "Through the proxy": proxy.url}.items():
            for name, link in LINKS.items():
                visits = [two_visits(browser, url, key, *link) for _ in range(options.repeats)]
                first, first_kb, again, again_kb = map(statistics.median, zip(*visits, strict=True))
                figures = f"{first:.2f}", f"{first_kb:.0f}", f"{again:.2f}", f"{again_kb:.0f}"
                shown = figures if url == server.url else (*figures[:2], "–", "–")
                rows.append([way, name, *shown])
    print_table(["Way", "Link", "First visit, s", "kB", "Next visit, s", "kB"], rows)


if __name__ == "__main__":
    main()
