"""Renders the pages. Every name and note is escaped, since it can come from a user's file."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from models.errors import ClinferError
from models.notice import NOTICE
from models.output import replacing
from models.store.model import Model
from training.local.validation import Validation
from training.reports import wording
from training.reports.plots import plot

_templates = Environment(
    loader=PackageLoader("training.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(vars(wording), NOTICE=NOTICE, plot=plot)
_templates.filters["styled"] = format


def card_page(model: Model) -> str:
    return _render("card.html", model)


def validation_page(model: Model, found: Validation) -> str:
    return _render("validation.html", model, found=found)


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


def _render(template: str, model: Model, **more: object) -> str:
    return _templates.get_template(template).render(
        model=model, task=model.task, card=model.card, **more
    )
