"""clinfer score"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from app.cli.options import DefaultModels, ModelName, Models, Overwrite, by_task
from app.cli.reading import reads_cases
from models.errors import ClinferError
from models.output import replacing
from models.tables.options import ReadOptions

if TYPE_CHECKING:
    from models.tables.scoring import Tally

SOME_ROWS_FAILED = 3


@reads_cases
def score(
    task: Annotated[str, typer.Argument(help="A task's name.")],
    file: Annotated[Path, typer.Argument(help="A CSV, TSV or XLSX file, one case a row.")],
    model: ModelName = None,
    models: Models = None,
    default_model: DefaultModels = None,
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write. [default: standard output]")
    ] = None,
    messages: Annotated[
        bool,
        typer.Option(
            "--messages", envvar="CLINFER_MESSAGES", help="Add a column that explains each flag."
        ),
    ] = False,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """Score every row of a table. Exits with 3 if some rows could not be scored."""
    from models.store.catalog import load_catalog
    from models.tables.cases import CaseReader
    from models.tables.scoring import TableScorer

    served = load_catalog(models, by_task(default_model)).model(task, model)
    with file.open("rb") as source, _destination(out, file, overwrite) as destination:
        reader = CaseReader(served.task, source, reading)
        scorer = TableScorer(served, reader, messages)
        hidden = not sys.stderr.isatty()
        with typer.progressbar(length=1000, label="Scoring", file=sys.stderr, hidden=hidden) as bar:
            for scored in scorer.write(destination, for_spreadsheet=out is not None):
                bar.update(round(scored.rows.progress * 1000) - bar.pos)
    typer.echo("\n".join([*reader.notes(), *_summary(scorer.tally)]), err=True)
    if scorer.tally.failed:
        raise typer.Exit(SOME_ROWS_FAILED)


@contextmanager
def _destination(out: Path | None, source: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """Nothing reaches it unless the whole file does."""
    if out is None:
        with tempfile.TemporaryFile() as draft:
            yield draft
            draft.seek(0)
            shutil.copyfileobj(draft, sys.stdout.buffer)
            sys.stdout.flush()
        return
    if out.exists() and out.samefile(source):
        raise ClinferError("--out is the input file. Give another name.")
    if out.suffix.lower() in (".xlsx", ".xls"):
        raise ClinferError("The result is CSV, which spreadsheets open. End --out with .csv.")
    if not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise ClinferError("--out must be an ordinary file, in a folder that exists.")
    if out.exists() and not overwrite:
        raise ClinferError(f"Already there: {out}. Choose another --out, or pass --overwrite.")
    with replacing(out, private=True) as file:
        yield file


def _summary(tally: "Tally") -> list[str]:
    lines = list(tally.first_errors)
    if tally.failed > len(lines):
        lines.append("The `error` column gives the other rows' faults.")
    flags = ", ".join(f"{count:,} {code}" for code, count in tally.flags.items())
    lines.append(
        f"{tally.rows:,} rows: {tally.rows - tally.failed:,} scored, {tally.failed:,} failed."
    )
    if tally.flagged:
        lines.append(f"{tally.flagged:,} flagged for review ({flags}): do not rely on their class.")
    return lines
