import os
import re
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from app.api.console import STATIC_FOLDERS
from app.http.static import StaticFolder


@pytest.mark.parametrize("encoding", ["gzip", "identity"])
def test_a_script_is_sent_again_only_if_the_browser_lacks_it(server, encoding):
    path, headers = "/static/console/main.js", {"accept-encoding": encoding}
    first = server.client.get(path, headers=headers)
    assert first.content == (STATIC_FOLDERS["console"] / "main.js").read_bytes()
    assert first.headers.get("content-encoding", "identity") == encoding
    assert first.headers["content-type"].startswith("text/javascript")
    again = server.client.get(path, headers=headers | {"if-none-match": first.headers["etag"]})
    assert (again.status_code, again.content) == (304, b"")
    assert first.headers["cache-control"] == again.headers["cache-control"] == "no-cache"


def test_an_upgrade_that_keeps_a_files_size_and_date_still_changes_its_tag(tmp_path):
    tags = set()
    for release in "ab":
        (folder := tmp_path / release).mkdir()
        (folder / "main.js").write_text(release)
        os.utime(folder / "main.js", (0, 0))
        tags.add(TestClient(StaticFolder(directory=folder)).get("/main.js").headers["etag"])
    assert len(tags) == 2


def test_the_console_names_each_module_that_it_imports_and_is_not_itself_kept(server):
    page, folder = server.client.get("/"), STATIC_FOLDERS["console"]
    named = re.findall(r'"modulepreload" href="static/console/(.+?)"', page.text)
    imported = {
        Path(os.path.normpath(module.parent / name))
        for module in folder.rglob("*.js")
        for name in re.findall(r'from "(.+?)"', module.read_text(encoding="utf-8"))
        if name.endswith(".js")
    }
    assert {folder / name for name in named} == imported | {folder / "main.js"}
    assert page.headers["cache-control"] == "no-store"


def test_definitions_are_compressed_and_answers_are_not(server):
    case = {"features": {"age": 60, "md": -8}}
    batch = server.client.post("/predict/batch", json={"task": "glaucoma", "cases": [case] * 9})
    assert "content-encoding" not in batch.raise_for_status().headers
    tasks = server.client.get("/tasks")
    assert tasks.num_bytes_downloaded < len(tasks.content) / 3
