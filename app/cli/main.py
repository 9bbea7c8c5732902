"""The entry point, which gathers the commands."""

import os
import signal
import sys

import typer

from app.cli.learning.card import card
from app.cli.learning.evaluate import evaluate
from app.cli.learning.recalibrate import recalibrate
from app.cli.learning.reproduce import reproduce
from app.cli.learning.task import task
from app.cli.learning.train import train
from app.cli.models import models
from app.cli.reading import ReadsCases, ReadsLabels
from app.cli.score import score
from app.cli.serve import serve
from app.cli.trail.audit import audit
from app.cli.trail.keys import keys
from app.cli.trail.monitor import monitor
from app.cli.trail.outcomes import outcomes
from app.settings import forget_service_link
from models.errors import ClinferError

cli = typer.Typer(
    help="Diagnostic decision support for breast cancer and glaucoma.",
    no_args_is_help=True,
    add_completion=False,
    # Its tracebacks can print local variables, which hold patients' values.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
cli.command()(serve)
cli.command(cls=ReadsCases)(score)
cli.command(cls=ReadsLabels)(train)
cli.command(cls=ReadsLabels)(evaluate)
cli.command(cls=ReadsLabels)(recalibrate)
cli.command()(monitor)
cli.command()(card)
cli.command()(reproduce)
cli.add_typer(task, name="task")
cli.add_typer(models, name="models")
cli.add_typer(outcomes, name="outcomes")
cli.add_typer(keys, name="keys")
cli.add_typer(audit, name="audit")


@cli.callback()
def _unwind_when_stopped(context: typer.Context) -> None:
    # By default these signals end Python on the spot, which leaves drafts and workers behind.
    if context.invoked_subcommand == "serve":  # It drains on one, and reloads on the other.
        return
    stops = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]

    def unwind(number: int, _frame: object) -> None:
        for stop in stops:  # A closing terminal sends two, and the second must not cut this short.
            signal.signal(stop, lambda *_: None)
        sys.exit(128 + number)

    for stop in stops:
        if signal.getsignal(stop) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(stop, unwind)


def main() -> None:
    # Before NumPy loads: the matrices are tiny, and BLAS threads fight over a container's CPU.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    forget_service_link()
    try:
        cli()
    except (ClinferError, OSError) as error:
        sys.exit(f"clinfer: {error}")
