"""`clinfer keys`: one named key for each calling system."""

import os
import time
from typing import Annotated

import typer

from app.auth.principal import Right
from app.cli.options import DEFAULT_STATE, Audit, State

keys = typer.Typer(help="Add, list and revoke API keys.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The calling system, such as pacs.")]


def operator() -> str:
    """Who is running this command, as the trail names them."""
    import getpass

    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # A container's user may have no name.
        return f"cli:{os.getuid()}"


def _let_servers_notice() -> None:
    """So that a script's next request already meets the change."""
    from app.auth.keys import REFRESH_SECONDS

    time.sleep(1.5 * REFRESH_SECONDS)


@keys.command()
def add(
    name: Name,
    rotate: Annotated[
        bool,
        typer.Option("--rotate", help="Give an existing name a new key, which reads its records."),
    ] = False,
    allow: Annotated[
        list[Right] | None,
        typer.Option(help="A right beyond predicting and reading its own. May be repeated."),
    ] = None,
    no_rights: Annotated[
        bool, typer.Option("--no-rights", help="With --rotate: drop the name's rights.")
    ] = False,
    state: State = DEFAULT_STATE,
    audit: Audit = None,
) -> None:
    """Make a key and print it, once."""
    from app.audit.store import open_store
    from app.auth.keys import add_key, list_keys

    if allow and no_rights:
        raise typer.BadParameter("give --allow or --no-rights, not both.")
    rights = [] if no_rights else allow or None
    with open_store(state, audit, create=not rotate) as store:
        typer.echo(add_key(store, name, operator(), rotate=rotate, rights=rights))
        *_, added = (key for key in list_keys(store) if key.name.lower() == name.lower())
    typer.echo(f"Added to {store.database.name}. It cannot be shown again.", err=True)
    if added.rights:
        typer.echo(f"Its rights: {', '.join(sorted(added.rights))}.", err=True)
    if rotate:
        typer.echo(f"Once it is in use, run: clinfer keys revoke {name} --keep-newest", err=True)
    _let_servers_notice()


@keys.command("list")
def list_(state: State = DEFAULT_STATE, audit: Audit = None) -> None:
    """Show every key's name, id, date, status and rights."""
    from app.audit.records import moment
    from app.audit.store import open_store
    from app.auth.keys import list_keys

    with open_store(state, audit, create=False, upgrade=False) as store:
        every_key = list_keys(store)
    if not every_key:
        typer.echo("There are no keys. Make one with `clinfer keys add NAME`.", err=True)
    width = max((len(key.name) for key in every_key), default=0)
    for key in every_key:
        added = f"added {moment(key.added_us):%Y-%m-%dT%H:%M:%SZ}"
        status = (
            f"revoked {moment(key.revoked_us):%Y-%m-%dT%H:%M:%SZ}" if key.revoked_us else "active"
        )
        rights = f"  allows {','.join(sorted(key.rights))}" if key.rights else ""
        typer.echo(f"{key.name:{width}}  {key.id}  {added}  {status}{rights}")


@keys.command()
def revoke(
    name: Name,
    keep_newest: Annotated[
        bool, typer.Option("--keep-newest", help="End a rotation: revoke only the older keys.")
    ] = False,
    state: State = DEFAULT_STATE,
    audit: Audit = None,
) -> None:
    """Stop a name's keys from working, on every worker and replica."""
    from app.audit.store import open_store
    from app.auth.keys import revoke_keys

    with open_store(state, audit, create=False) as store:
        revoked = revoke_keys(store, name, operator(), keep_newest=keep_newest)
    _let_servers_notice()
    for key in revoked:
        typer.echo(f"Revoked key {key.id} of {key.name}.", err=True)
    if not revoked:
        typer.echo(f"{name} has no such key left to revoke.", err=True)
