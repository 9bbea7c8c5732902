"""`clinfer audit erase` and `scrub`: remove a person from the trail, and from its files."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.options import DEFAULT_STATE, Audit, State
from app.cli.trail.keys import operator

if TYPE_CHECKING:
    from app.audit.store import Store
    from app.audit.upkeep.erasure import Dossier

_LINES_SHOWN = 50


def _patient_id(text: str) -> str:
    from models.identity import read_identity

    identity, faults = read_identity({"patient": text})
    if identity.patient is None:
        raise typer.BadParameter(faults[0].message if faults else "give the patient's id.")
    return identity.patient


PatientOption = Annotated[
    str | None,
    typer.Option(parser=_patient_id, metavar="ID", help="All that is held on this person."),
]


def erase(
    patient: PatientOption = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="The records with this reference. May be repeated."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    scrub: Annotated[bool, typer.Option(help="Clear the database's files too.")] = True,
    state: State = DEFAULT_STATE,
    url: Audit = None,
) -> None:
    """List a person's records, then erase them for good. Verify and old anchors still pass."""
    from app.audit.store import open_store
    from app.audit.upkeep import erasure
    from app.monitoring.state import forget_baselines

    if (patient is None) == (not reference):
        raise typer.BadParameter("name one person, with either --patient or --reference.")
    with open_store(state, url, create=False, upgrade=False) as store:
        dossier = erasure.find_for_erasure(store, patient, reference or ())
        _preview(dossier)
        if scrub and store.database.scrub_pauses_service():
            typer.echo(
                "The tables cannot be replaced by copies, as when they have a view, so predictions "
                "wait while they are rewritten. On a long trail, add --no-scrub, and run "
                "`clinfer audit scrub` at a quiet hour.",
                err=True,
            )
        if not yes and not (sys.stdin.isatty() and typer.confirm("Erase them?", err=True)):
            typer.echo("Nothing was erased. To erase these records, add --yes.", err=True)
            raise typer.Exit(1)
        typer.echo(f"Records erased: {erasure.erase(store, dossier, operator())}")
        forget_baselines(store)
        if scrub:
            _scrub(store, dossier.traces())
        else:
            typer.echo("The files hold them until you run `clinfer audit scrub`.", err=True)
    typer.echo("Earlier backups and exports still hold them.", err=True)


def _preview(dossier: "Dossier") -> None:
    from app.audit.records import moment

    if dossier.entries:
        typer.echo(f"Records to erase: {len(dossier.entries)}", err=True)
    else:
        typer.echo(
            "No record matches. If an erasure was interrupted, run `clinfer audit scrub`.", err=True
        )
    _show(
        [
            f"{moment(entry.time_us):%Y-%m-%dT%H:%MZ}  {entry.kind}  {entry.task or '-'}  "
            f"from {entry.caller}"
            + (f"  patient {entry.patient!r}" if entry.patient else "")
            + (f"  reference {entry.reference!r}" if entry.reference else "")
            for entry in dossier.entries.values()
        ]
    )
    mention_similar(dossier)
    if not dossier.entries:
        raise typer.Exit(1)
    if dossier.patients and not dossier.patient:
        typer.echo("That patient may have other records, which --patient finds.", err=True)


def scrub_files(state: State = DEFAULT_STATE, url: Audit = None) -> None:
    """Rewrite the trail's files without what was erased or purged. On SQLite, predictions wait."""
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


def mention_similar(dossier: "Dossier") -> None:
    if similar := sorted(dossier.similar_references):
        typer.echo(
            "Not included: records with no patient, under references that contain this name. "
            "If they are this person's, give each with --reference.",
            err=True,
        )
        _show([repr(reference) for reference in similar])
    if similar := sorted(dossier.similar_patients):
        typer.echo(
            "Not included: patients whom a record system named by an id that ends in this one. "
            "If one is this person, give it as --patient too.",
            err=True,
        )
        _show([repr(patient) for patient in similar])


def _show(lines: list[str]) -> None:
    for line in lines[:_LINES_SHOWN]:
        typer.echo(f"  {line}", err=True)
    if len(lines) > _LINES_SHOWN:
        typer.echo(f"  and {len(lines) - _LINES_SHOWN} more", err=True)
