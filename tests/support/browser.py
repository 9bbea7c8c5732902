"""Real Chromium, and a proxy that serves a site under a path prefix."""

import io
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

expect.set_options(timeout=60_000)

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    """Hold it no longer than a module: Playwright keeps an event loop running meanwhile."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


def printed(page, paper="A4"):
    """The text of each sheet that Chromium prints."""
    return sheets_of(page.pdf(format=paper))


def sheets_of(pdf):
    return [" ".join(sheet.extract_text().split()) for sheet in PdfReader(io.BytesIO(pdf)).pages]


@contextmanager
def behind_prefix(url, prefix="/hospital/clinfer"):
    """The address of `url` through a proxy that strips `prefix`, and has nothing outside it."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            target = url + self.path.removeprefix(prefix)
            sent = self.headers.items()
            with client.stream(self.command, target, headers=sent, content=body) as answer:
                content = b"".join(answer.iter_raw())  # Still compressed, as its headers say.
            self.send_response(answer.status_code)
            for name, value in answer.headers.items():
                if name != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(content)

        do_GET = do_POST = forward

        def log_message(self, *_):
            pass

    with httpx.Client(timeout=120) as client, ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{prefix}"
        finally:
            proxy.shutdown()
