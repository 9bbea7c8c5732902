"""Every link in the manual, and every page that the code names, leads somewhere."""

import re
from itertools import pairwise

import pytest

from tests.support.manual import DOCS, ROOT, tokens

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def links(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    targets = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = [text for before, text in pairwise(tokens(page)) if before.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", text.content.lower()).replace(" ", "-") for text in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    assert [link for link in links(page) if not leads_somewhere(link, page)] == []


def test_the_readme_lists_every_page():
    listed = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert set(DOCS.glob("*.md")) - listed == set()


def test_the_pages_that_code_and_messages_name_exist():
    folders = [ROOT / name for name in ("app", "models", "training", "deploy", "benchmarks")]
    files = [path for folder in folders for path in folder.rglob("*") if path.suffix != ".pyc"]
    named = {
        link.decode()
        for path in filter(lambda path: path.is_file(), [*files, ROOT / "docker-compose.yml"])
        for link in re.findall(rb"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_bytes())
    }
    assert named
    assert [link for link in named if not leads_somewhere(link, ROOT / "README.md")] == []
