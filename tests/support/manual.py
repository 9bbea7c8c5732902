"""The manual's pages, parsed as a Markdown renderer would parse them."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def fences(page):
    """Each fenced block's language and text, in order."""
    return [(token.info, token.content) for token in tokens(page) if token.type == "fence"]


def blocks(page, language):
    texts = [text for its_language, text in fences(page) if its_language == language]
    assert texts, f"{page.name} has no {language} block"
    return texts
