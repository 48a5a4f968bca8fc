"""tiebreak backup and tiebreak restore."""

from pathlib import Path
from typing import Annotated

import typer

from tiebreak.cli.common import opened_store, settings
from tiebreak.cli.output import say

app = typer.Typer()


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.", show_default=False)]) -> None:
    """Copy the whole store into one file. The service can keep running."""
    from store.backup import back_up

    with opened_store() as store:
        records = back_up(store, file)
    say(f"Backed up {records:,} records of {store.location} to {file}.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The backup.")],
) -> None:
    """Fill an empty store, of any kind, from a backup."""
    from store.backup import restore

    with opened_store() as store:
        records = restore(store, file, settings().home)
    say(f"Restored {records:,} records to {store.location}.")
