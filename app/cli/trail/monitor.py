"""The command `clinfer monitor`, which reports on a task's live cases."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.in_service import Sources, open_offer
from app.cli.options import DEFAULT_STATE, Audit, Models, Overwrite, State
from app.cli.trail.audit import SinceOption, UntilOption
from app.cli.trail.keys import operator
from models.errors import ClinferError

if TYPE_CHECKING:
    from app.audit.store import Store
    from app.monitoring.comparison import MayHaveLearnt
    from app.monitoring.report import Scope
    from models.store.model import Model
    from models.tasks.task import Task

_FEWEST_IN_BASELINE = 200


def monitor(
    task: Annotated[str, typer.Argument(help="A task's name.")],
    since: SinceOption = None,
    until: UntilOption = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also report by this name in `groups`.")
    ] = None,
    compare: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Replay the cases through this model: a name, version or file."
        ),
    ] = None,
    models: Models = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
    html: Annotated[
        Path | None, typer.Option(help="Also write a printable report here.", dir_okay=False)
    ] = None,
    overwrite: Overwrite = False,
    acknowledge: Annotated[
        list[str] | None,
        typer.Option(metavar="ALARM", help="Only acknowledge this alarm. Repeat for more."),
    ] = None,
    set_baseline: Annotated[
        bool,
        typer.Option(
            "--set-baseline",
            help="Only set the baseline: the cases from --since to --until, or else the first 500 "
            "from --since.",
        ),
    ] = False,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Report on a task's live cases: volume, flags, gaps, results and alarms."""
    from app.audit.store import open_store
    from app.monitoring import comparison, report
    from app.monitoring.in_service import task_in_service
    from models.reports.monitoring.report import monitoring_report

    if (acknowledge or set_baseline) and (by or compare or as_json or html):
        raise typer.BadParameter("--acknowledge and --set-baseline make no report. Run them alone.")
    if html:
        from training.reports.pages import check_page_path

        check_page_path(html, overwrite)
    scope, sources = report.Scope(since, until, by), Sources(models, None, state, url)
    with open_store(state, url, create=False) as store:
        definition = task_in_service(store, task)
        if acknowledge:
            _acknowledge(store, definition, acknowledge)
        if set_baseline:
            _set_baseline(store, definition, scope)
        if acknowledge or set_baseline:
            return
        candidate = _candidate(task, compare, sources) if compare else None
        monitoring, cases = report.monitor(store, definition, scope)
        if candidate:
            compared = comparison.compare(store, definition, cases, *candidate)
            monitoring = monitoring.model_copy(update={"comparison": compared})
    if html:
        from training.reports.pages import report_page, write_page

        write_page(report_page(monitoring_report(definition, monitoring)), html)
        typer.echo(f"Wrote {html}.", err=True)
    if as_json:
        typer.echo(monitoring.model_dump_json(indent=2))
    else:
        from app.cli.trail.report_text import show_report

        show_report(monitoring_report(definition, monitoring))


def _candidate(task: str, name: str, sources: Sources) -> tuple["Model", "MayHaveLearnt"]:
    """Its rows' hashes are read here, by a command, since no server may hold them."""
    from models.store.artifact import read_model
    from training.local.overlap import learnt_rows, may_have_learnt

    if name.lower().endswith(".json"):
        model = read_model(Path(name))
    else:
        with open_offer(sources) as offer:
            model = offer.candidate(task, name)
    return model, partial(may_have_learnt, model, learnt=learnt_rows(model))


def _acknowledge(store: "Store", task: "Task", alarms: list[str]) -> None:
    from app.monitoring import report, state

    known = {alarm.id: alarm for alarm in report.check(store, task, report.Scope())[2]}
    if not known.keys() >= set(alarms):
        waiting = [id_ for id_, alarm in known.items() if not alarm.acknowledged]
        raise ClinferError(
            f"No such alarm. Waiting to be acknowledged: {', '.join(waiting) or 'none'}."
        )
    for id_ in alarms:
        signed = state.acknowledge(store, task.name, id_, operator(), None)
        typer.echo(f"{known[id_].title}: acknowledged by {signed.by} on {signed.time:%Y-%m-%d}.")


def _set_baseline(store: "Store", task: "Task", scope: "Scope") -> None:
    from app.audit.entry import now_us
    from app.monitoring import report, state
    from app.monitoring.reading import read_history
    from models.monitoring.fields import BASELINE_CASES

    if max(scope.since_us or 0, scope.until_us or 0) > now_us():
        raise ClinferError("A baseline cannot reach into the future: nothing would be watched.")
    if scope.until_us is not None:
        cases = len(read_history(store, task).cases.between(scope.since_us, scope.until_us))
        if cases < _FEWEST_IN_BASELINE:
            raise ClinferError(
                f"That period has {cases:,} cases. A baseline needs {_FEWEST_IN_BASELINE}, and "
                f"{BASELINE_CASES} to keep false alarms rare. Widen it, or leave out --until."
            )
    state.set_baseline(store, task.name, scope.since_us, scope.until_us, operator())
    baseline = report.check(store, task, report.Scope())[1]
    if baseline.ready:
        typer.echo(
            f"The baseline is {baseline.cases:,} cases, from {baseline.first} to {baseline.last}."
        )
    else:
        typer.echo(
            f"The baseline has {baseline.cases:,} of its {BASELINE_CASES} cases. No field is "
            "watched until it has them all."
        )
