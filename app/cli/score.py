"""The command `clinfer score`, which answers every row of a table."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from app.cli.in_service import Sources, model_in_service
from app.cli.options import DEFAULT_STATE, Audit, DefaultModels, ModelName, Models, Overwrite, State
from app.cli.reading import GivenOptions
from models.errors import ClinferError
from models.output import replacing
from models.tables.usage import Dialect

if TYPE_CHECKING:
    from models.tables.report import Tally

SOME_ROWS_FAILED = 3
_ERRORS_SHOWN = 5


def score(
    task: Annotated[str, typer.Argument(help="A task's name.")],
    file: Annotated[Path, typer.Argument(help="A CSV file or a workbook, one case a row.")],
    model: ModelName = None,
    models: Models = None,
    default_model: DefaultModels = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write. [default: standard output]")
    ] = None,
    messages: Annotated[
        bool,
        typer.Option(
            "--messages", envvar="CLINFER_MESSAGES", help="Add a column that explains each flag."
        ),
    ] = False,
    dialect: Annotated[
        Dialect,
        typer.Option(
            envvar="CLINFER_DIALECT",
            help="The result's marks: commas and points, the file's own, or semicolons and commas.",
        ),
    ] = "standard",
    overwrite: Overwrite = False,
    *,
    reading: GivenOptions,
) -> None:
    """Score every row of a table. Exits with 3 if some rows could not be scored."""
    from models.answers.route import answer
    from models.tables.cases import CaseReader
    from models.tables.scoring import ScoredTable

    served = model_in_service(task, model, Sources(models, default_model, state, url))
    errors: list[str] = []
    with file.open("rb") as source, _destination(out, file, overwrite) as destination:
        reader = CaseReader(served.task, source, reading, model=served)
        result = ScoredTable.of(served, reader, messages, dialect)
        progress = typer.progressbar(
            length=1000, label="Scoring", file=sys.stderr, hidden=not sys.stderr.isatty()
        )
        with progress as bar, ThreadPoolExecutor(1) as writer:
            written = writer.submit(result.write_header, destination, out is not None)
            for cases in reader:
                answers = answer(served.predictor, cases.checked, worded=messages)
                rows = result.unanswered(reader, cases)
                written.result()  # One chunk is written while the next is read and scored.
                written = writer.submit(result.write_rows, destination, rows, answers)
                first_failed = sorted(cases.checked.faults)[: _ERRORS_SHOWN - len(errors)]
                errors += [reader.describe(cases, at) for at in first_failed]
                bar.update(round(cases.rows.progress * 1000) - bar.pos)
            written.result()
    typer.echo("\n".join([*reader.reading().lines(), *_summary(result.tally, errors)]), err=True)
    if result.tally.failed:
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
    check_out(out, overwrite)
    with replacing(out, private=True) as file:
        yield file


def check_out(out: Path, overwrite: bool) -> None:
    if out.suffix.lower() in (".xlsx", ".xls"):
        raise ClinferError("The result is CSV, which spreadsheets open. End --out with .csv.")
    if not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise ClinferError("--out must be an ordinary file, in a folder that exists.")
    if out.exists() and not overwrite:
        raise ClinferError(f"Already there: {out}. Choose another --out, or pass --overwrite.")


def _summary(tally: "Tally", errors: list[str]) -> list[str]:
    from models.tables.report import counted

    lines = list(errors)
    if tally.failed > len(errors):
        lines.append("The `error` column gives the other rows' faults.")
    scored = tally.rows - tally.failed
    lines.append(f"{counted(tally.rows, 'row')}: {scored:,} scored, {tally.failed:,} failed.")
    if tally.flagged:
        flags = ", ".join(f"{count:,} {code}" for code, count in tally.flags.items())
        lines.append(f"{tally.flagged:,} flagged for review ({flags}): do not rely on their class.")
    if tally.flagged > tally.flagged_case:
        lines.append(
            f"{tally.flagged_case:,} of those for a reason in the case itself, as `review_case` "
            "shows. The others' flags hold for every such answer of this model."
        )
    return lines
