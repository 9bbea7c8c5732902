"""`clinfer audit`: read, check and keep the audit trail."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.keys import operator
from app.cli.options import DEFAULT_STATE, Audit, State

if TYPE_CHECKING:
    from app.audit.erasure import Dossier
    from app.audit.store import Store
    from app.audit.verification import Verification

audit = typer.Typer(
    help="Export, verify, replay, purge, erase and back up the trail.", no_args_is_help=True
)


_LINES_SHOWN = 50


def _time_us(text: str) -> int:
    from app.audit.records import TIME_FORMAT, parse_time

    try:
        return parse_time(text)
    except ValueError:
        raise typer.BadParameter(f"write a time as {TIME_FORMAT}.") from None


def _patient_id(text: str) -> str:
    from models.identity import read_identity

    identity, faults = read_identity({"patient": text})
    if identity.patient is None:
        raise typer.BadParameter(faults[0].message if faults else "give the patient's id.")
    return identity.patient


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
PatientOption = Annotated[
    str | None,
    typer.Option(parser=_patient_id, metavar="ID", help="All that is held on this person."),
]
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
    from app.audit.erasure import Dossier
    from app.audit.records import Filter, as_line, numbered, pages
    from app.audit.store import open_store

    wanted = Filter(since, until, kind, caller, task, reference)
    _keep_output_private()
    with open_store(state, url, create=False, upgrade=False) as store:
        dossier = Dossier(patient).gather(store) if patient else None
        for rows in numbered(store, dossier.entries, wanted) if dossier else pages(store, wanted):
            sys.stdout.buffer.write(b"".join(map(as_line, rows)))
    sys.stdout.buffer.flush()
    if dossier:
        _mention_similar(dossier)


def _mention_similar(dossier: "Dossier") -> None:
    if similar := sorted(dossier.similar_references):
        typer.echo(
            "Not included: records with no patient, under references that contain this name. "
            "If they are this person's, give each with --reference.",
            err=True,
        )
        _show([repr(reference) for reference in similar])


def _show(lines: list[str]) -> None:
    for line in lines[:_LINES_SHOWN]:
        typer.echo(f"  {line}", err=True)
    if len(lines) > _LINES_SHOWN:
        typer.echo(f"  and {len(lines) - _LINES_SHOWN} more", err=True)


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
    from app.audit import verification
    from app.audit.chain import Link
    from app.audit.store import open_store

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

    from app.audit import replay as replaying
    from app.audit.records import Filter, pages
    from app.audit.store import open_store

    wanted = Filter(since, until, "prediction", caller, task, reference, id and id.strip().lower())
    total = matched = 0
    _keep_output_private()
    with open_store(state, url, create=False, upgrade=False) as store:
        for replayed in replaying.replay(store, pages(store, wanted)):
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
    from app.audit import retention
    from app.audit.entry import now_us
    from app.audit.records import DAY_US
    from app.audit.store import open_store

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


@audit.command()
def erase(
    patient: PatientOption = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="The records with this reference. May be repeated."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    scrub: Annotated[
        bool, typer.Option(help="Clear the database's files too, which can pause predictions.")
    ] = True,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """List a person's records, then erase them for good. Verify and old anchors still pass."""
    from app.audit import erasure
    from app.audit.store import open_store

    if (patient is None) == (not reference):
        raise typer.BadParameter("name one person, with either --patient or --reference.")
    with open_store(state, url, create=False, upgrade=False) as store:
        dossier = erasure.find_for_erasure(store, patient, reference or ())
        _preview(dossier)
        if not yes and not (sys.stdin.isatty() and typer.confirm("Erase them?", err=True)):
            typer.echo("Nothing was erased. To erase these records, add --yes.", err=True)
            raise typer.Exit(1)
        typer.echo(f"Erased {erasure.erase(store, dossier, operator())} records.")
        if scrub:
            _scrub(store, dossier.traces())
        else:
            typer.echo("The files hold them until you run `clinfer audit scrub`.", err=True)
    typer.echo("Earlier backups and exports still hold them.", err=True)


def _preview(dossier: "Dossier") -> None:
    from app.audit.records import moment

    if dossier.entries:
        typer.echo(f"{len(dossier.entries)} records:", err=True)
    else:
        typer.echo(
            "No record matches. If an erasure was interrupted, run `clinfer audit scrub`.", err=True
        )
    _show(
        [
            f"{moment(entry.time_us):%Y-%m-%dT%H:%MZ}  {entry.kind}  {entry.task or '-'}  "
            f"from {entry.caller}  patient {entry.patient!r}  reference {entry.reference!r}"
            for entry in dossier.entries.values()
        ]
    )
    _mention_similar(dossier)
    if not dossier.entries:
        raise typer.Exit(1)
    if dossier.patients and not dossier.patient:
        typer.echo("That patient may have other records, which --patient finds.", err=True)


@audit.command("scrub")
def scrub_files(state: State = DEFAULT_STATE, url: Audit = None) -> None:
    """Rewrite the trail's files without what was erased or purged. Predictions wait meanwhile."""
    from app.audit.store import open_store

    with open_store(state, url, create=False) as store:
        _scrub(store, None)


def _scrub(store: "Store", traces: set[bytes] | None) -> None:
    from app.audit.errors import AuditError

    try:
        remains = store.database.scrub(traces)
    except AuditError as error:
        raise AuditError(
            f"{error} The files may hold what was removed until `clinfer audit scrub` succeeds."
        ) from None
    typer.echo(remains or "The database's files and log are cleared.", err=True)


@audit.command()
def backup(file: BackupFile, state: State = DEFAULT_STATE, url: Audit = None) -> None:
    """Copy the records, keys and model files to a new file while the service runs."""
    from app.audit.backup import back_up
    from app.audit.store import open_store

    with open_store(state, url, create=False, upgrade=False) as store:
        _conclude(back_up(store, file.expanduser()), f"The copy in {file}")


@audit.command()
def restore(
    file: BackupFile,
    force: Annotated[bool, typer.Option("--force", help="Even if it fails to verify.")] = False,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """Fill a new state folder or an empty database from a backup."""
    from app.audit import backup as copying
    from app.audit import verification
    from app.audit.store import open_store
    from app.auth.keys import list_keys

    with copying.open_backup(file.expanduser()) as source:
        if not force:
            _conclude(verification.verify(source), f"The backup in {file}")
        with open_store(state, url) as target:
            copying.restore(source, target, operator())
            active = sorted({key.name for key in list_keys(target) if key.revoked_us is None})
    typer.echo(f"Restored into {target.database.name}.", err=True)
    if active:
        typer.echo(
            f"These keys work, even any that was revoked after the backup: {', '.join(active)}.",
            err=True,
        )
