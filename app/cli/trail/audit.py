"""`clinfer audit`: read, check and keep the audit trail."""

import os
import stat
import sys
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.options import DEFAULT_STATE, Audit, State
from app.cli.trail.erase import PatientOption, erase, mention_similar, scrub_files
from app.cli.trail.keys import operator

if TYPE_CHECKING:
    from app.audit.upkeep.verification import Verification

audit = typer.Typer(
    help="Export, verify, replay, purge, erase and back up the trail.", no_args_is_help=True
)


def _time_us(text: str) -> int:
    from app.audit.records import TIME_FORMAT, parse_time

    try:
        return parse_time(text)
    except ValueError:
        raise typer.BadParameter(f"write a time as {TIME_FORMAT}.") from None


def _time(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        parser=_time_us, metavar="TIME", help=f"{help} ISO 8601; UTC unless it has an offset."
    )
    return option


SinceOption = Annotated[int | None, _time("From this time on.")]
UntilOption = Annotated[int | None, _time("Up to, and not including, this time.")]
CallerOption = Annotated[str | None, typer.Option(help="Only this key name's.")]
TaskOption = Annotated[str | None, typer.Option(help="Only this task's.")]
ReferenceOption = Annotated[str | None, typer.Option(help="Only those with this reference.")]
BackupFile = Annotated[Path, typer.Argument(metavar="FILE", help="The backup file.")]


def _keep_output_private() -> None:
    """Make a new file that the shell opened for our output owner-only: it gets patients' values."""
    with suppress(OSError, AttributeError):  # No file, somebody else's, or a system with no modes.
        status = os.fstat(sys.stdout.fileno())
        if stat.S_ISREG(status.st_mode) and not status.st_size:
            os.fchmod(sys.stdout.fileno(), status.st_mode & 0o700)


@audit.command()
def export(
    since: SinceOption = None,
    until: UntilOption = None,
    caller: CallerOption = None,
    task: TaskOption = None,
    reference: ReferenceOption = None,
    patient: PatientOption = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind, such as prediction.")] = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Print records, oldest first, one JSON object a line."""
    from app.audit.readings import note_export
    from app.audit.records import Filter, as_line, numbered, pages
    from app.audit.store import open_store
    from app.audit.upkeep.erasure import Dossier

    wanted = Filter(since, until, kind, caller, task, reference)
    _keep_output_private()
    with open_store(state, url, create=False, upgrade=False) as store:
        dossier = Dossier(patient).gather(store) if patient else None
        matches = numbered(store, dossier.entries, wanted) if dossier else pages(store, wanted)
        first = next(filter(None, matches), [])  # This fixes the end, before the export's record.
        asked = replace(wanted, patient=patient or None)
        note_export(store, operator(), "audit export", asked, any_match=bool(first))
        for rows in chain([first], matches):
            sys.stdout.buffer.write(b"".join(map(as_line, rows)))
    sys.stdout.buffer.flush()
    if dossier:
        mention_similar(dossier)


@audit.command()
def verify(
    anchor: Annotated[
        list[str] | None,
        typer.Option(help="An anchor that an earlier run printed. May be repeated."),
    ] = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Check that no record was changed, moved or removed, and print an anchor to keep."""
    from app.audit.chain import Link
    from app.audit.store import open_store
    from app.audit.upkeep import verification

    try:
        anchors = [Link.parse(text) for text in anchor or ()]
    except ValueError:
        raise typer.BadParameter("an anchor is NUMBER:HASH, as verify prints it.") from None
    with open_store(state, url, create=False, upgrade=False) as store:
        _conclude(verification.verify(store, anchors), "The trail")


def _conclude(report: "Verification", subject: str) -> None:
    if report.problems:
        typer.echo("\n".join(report.problems), err=True)
        typer.echo(f"{subject} is NOT intact. Problems found: {report.problem_count}.", err=True)
        raise typer.Exit(1)
    purged = f", after {report.start.sequence} that were purged" if report.start.sequence else ""
    erased = f" ({len(report.erased)} erased)" if report.erased else ""
    typer.echo(f"{subject} is intact: {report.records} records{erased}{purged}.", err=True)
    typer.echo(report.end)


@audit.command()
def replay(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="One prediction.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    caller: CallerOption = None,
    task: TaskOption = None,
    reference: ReferenceOption = None,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Recompute one prediction, or all that match, with the model version that made each."""
    import orjson

    from app.audit.readings import note_export
    from app.audit.records import Filter, pages
    from app.audit.store import open_store
    from app.audit.upkeep import replay as replaying

    wanted = Filter(since, until, "prediction", caller, task, reference, id and id.strip().lower())
    total = matched = 0
    _keep_output_private()
    with open_store(state, url, create=False, upgrade=False) as store:
        matches = pages(store, wanted)
        first = next(matches, [])
        note_export(store, operator(), "audit replay", wanted, any_match=bool(first))
        for replayed in replaying.replay(store, chain([first], matches)):
            total, matched = total + 1, matched + replayed.matches
            line = {"id": replayed.id, "matches": replayed.matches} | replayed._asdict()
            sys.stdout.buffer.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()
    if not total:
        typer.echo("The trail has no such prediction.", err=True)
        raise typer.Exit(1)
    typer.echo(f"{matched} of {total} predictions gave the recorded answer again.", err=True)
    raise typer.Exit(int(matched < total))


@audit.command()
def purge(
    older_than: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=100_000,
            metavar="DAYS",
            envvar="CLINFER_RETENTION_DAYS",
            help="The retention period.",
        ),
    ] = None,
    before: Annotated[int | None, _time("Remove only what is older than this.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Remove damaged records too.")] = False,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Remove old records for good. Keys and model files stay, and verify still passes."""
    from app.audit.entry import now_us
    from app.audit.records import DAY_US
    from app.audit.store import open_store
    from app.audit.upkeep import retention

    limits = [] if before is None else [before]
    limits += [] if older_than is None else [now_us() - older_than * DAY_US]
    if not limits:
        raise typer.BadParameter("say what to remove, with --older-than DAYS or --before TIME.")
    with open_store(state, url, create=False, upgrade=not dry_run) as store:
        removed, held = retention.purge(
            store, min(limits), operator(), dry_run=dry_run, force=force
        )
    typer.echo(f"{'Would remove' if dry_run else 'Removed'} {removed} records.")
    if held:
        typer.echo(f"{held} more are as old, but stay until a newer record before them expires.")


audit.command()(erase)
audit.command("scrub")(scrub_files)


@audit.command()
def backup(file: BackupFile, state: State = DEFAULT_STATE, url: Audit = None) -> None:
    """Copy the records, keys and model files to a new file while the service runs."""
    from app.audit.readings import note_export
    from app.audit.store import open_store
    from app.audit.upkeep.backup import back_up

    with open_store(state, url, create=False, upgrade=False) as store:
        note_export(store, operator(), "audit backup")
        _conclude(back_up(store, file.expanduser()), f"The copy in {file}")


@audit.command()
def restore(
    file: BackupFile,
    force: Annotated[bool, typer.Option("--force", help="Even if it fails to verify.")] = False,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Fill a new state folder or an empty database from a backup."""
    from app.audit.store import open_store
    from app.audit.upkeep import backup as copying
    from app.audit.upkeep import verification
    from app.auth.keys import list_keys

    with copying.open_backup(file.expanduser()) as source:
        if not force:
            _conclude(verification.verify(source), f"The backup in {file}")
        with open_store(state, url) as target:
            copying.restore(source, target, operator())
            active = sorted({key.name for key in list_keys(target) if key.revoked_us is None})
    typer.echo(f"Restored into {target.database.name}.", err=True)
    typer.echo("Anyone who was erased after the backup is back. Erase them again.", err=True)
    if active:
        typer.echo(
            f"These keys work, even any that was revoked after the backup: {', '.join(active)}.",
            err=True,
        )
