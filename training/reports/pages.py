"""Draws a report as one HTML page. All text is escaped, since it can come from a user's file."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from models.errors import ClinferError
from models.notice import NOTICE
from models.output import replacing
from models.reports.blocks import Report
from models.reports.card import card_report
from models.store.model import Model
from training.local.validation import Validation
from training.reports.plots import plot_svg
from training.reports.validation import validation_report

_templates = Environment(
    loader=PackageLoader("training.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(NOTICE=NOTICE, plot_svg=plot_svg)
_templates.filters["split_at_commands"] = re.compile("`([^`]+)`").split


def report_page(report: Report) -> str:
    return _templates.get_template("page.html").render(report=report)


def card_page(model: Model) -> str:
    return report_page(card_report(model))


def validation_page(model: Model, validation: Validation) -> str:
    return report_page(validation_report(model, validation))


def check_page_path(path: Path, overwrite: bool) -> None:
    """Even `overwrite` replaces only a page, so a slip cannot cost a data or model file."""
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise ClinferError(f"{path} is already there, and is not a page. Choose a .html name.")
    if path.exists() and not overwrite:
        raise ClinferError(f"Already there: {path}. Choose another name, or pass --overwrite.")


def write_page(page: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(page.encode())
