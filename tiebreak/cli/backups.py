"""tiebreak backup and tiebreak restore."""

from pathlib import Path
from typing import Annotated

import typer

from formats.text_format import counted
from tiebreak.cli.common import opened_store, settings
from tiebreak.cli.output import complain, say
from tiebreak.terminal import printable

app = typer.Typer()


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.", show_default=False)]) -> None:
    """Copy the whole store into one file. The service can keep running."""
    from store.backup import back_up
    from tiebreak.restoring import remember

    with opened_store() as store:
        records = back_up(store, file)
        remember(store, settings().home)
    say(f"Backed up {records:,} records of {store.location} to {file}.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The backup.")],
) -> None:
    """Fill an empty store, of any kind, from a backup. Who was forgotten since stays forgotten."""
    from tiebreak.restoring import restore_backup

    with opened_store() as store:
        restored = restore_backup(settings(), store, file)
    say(f"Restored {counted(restored.records, 'record')} to {store.location}.")
    if restored.erased:
        say(f"Left out {restored.erased:,} that were forgotten or removed after the backup.")
    complain(
        "Repeat every veto, other decision and label since the backup, and every `forget`, "
        "`remove` and `token revoke` that was made from another data folder."
    )
    if restored.unconfirmed:
        names = printable(", ".join(restored.unconfirmed))
        complain(
            f"Then run `tiebreak token confirm`. Until then, these tokens do not work: {names}"
        )
