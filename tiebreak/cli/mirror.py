"""tiebreak mirror."""

import time
from typing import Annotated

import typer

from formats.errors import BadInput
from tiebreak.cli.common import opened_workspace, settings
from tiebreak.cli.output import complain

app = typer.Typer()

Force = Annotated[bool, typer.Option("--force", help="Take a place that was refused.")]


@app.command()
def mirror(force: Force = False) -> None:
    """Update the Delta Lake tables at TIEBREAK_MIRROR now, as the service does each minute."""
    if (location := settings().mirror) is None:
        raise BadInput("TIEBREAK_MIRROR is not set; give it a folder, or a URL such as s3://bucket")
    from queries.mirror.updating import update_mirror
    from store.leases import lease

    with opened_workspace() as workspace:
        while True:
            with lease(workspace.store, "mirror") as won:
                if won:
                    update_mirror(workspace, location, force=force)
                    break
            time.sleep(0.5)
    complain("The mirror is up to date.")
