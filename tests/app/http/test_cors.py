"""A page in a real browser can call from a listed origin, and from no other."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.browser import chromium
from tests.support.ehr import field_test, hook
from tests.support.server import clinfer, serving

CALL = """async ([url, headers, body]) => {
  try {
    const response = await fetch(url, {method: "POST", headers, body: JSON.stringify(body)});
    return [response.status, response.headers.has("x-request-id")];
  } catch { return "blocked"; }
}"""


@contextmanager
def empty_site(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_only_a_listed_origin_can_call_and_it_needs_a_key_like_anyone(tmp_path, server):
    (pages := tmp_path / "pages").mkdir()
    with (
        empty_site(pages) as listed,
        empty_site(pages) as other,
        serving(tmp_path, "--cors-origin", f"{listed.upper()}/") as open_to_one,
        chromium() as browser,
    ):
        page = browser.new_page()

        def call(origin, service, **headers):
            page.goto(origin)
            headers["content-type"] = "application/json"
            url = f"{service.url}/cds-services/glaucoma"
            return page.evaluate(CALL, [url, headers, hook(*field_test())])

        assert call(listed, open_to_one) == [200, True]
        assert call(other, open_to_one) == "blocked"
        assert call(listed, server) == "blocked"
        # A request that needs no preflight does arrive, and must not be answered.
        assert open_to_one.client.get("/tasks", headers={"origin": other}).status_code == 403
        key = open_to_one.add_key("sandbox")
        assert call(listed, open_to_one) == [401, True]
        assert call(listed, open_to_one, authorization=f"Bearer {key}") == [200, True]
        assert call(other, open_to_one, authorization=f"Bearer {key}") == "blocked"


@pytest.mark.parametrize("origin", ["*", "https://ehr.invalid/app"])
def test_an_origin_that_no_browser_would_send_stops_the_start(tmp_path, origin):
    result = clinfer("serve", "--port", "0", "--state", tmp_path, "--cors-origin", origin)
    assert result.returncode == 2
    assert "--cors-origin" in result.stderr
