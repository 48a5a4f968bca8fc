"""tiebreak serve."""

from pathlib import Path
from typing import Annotated

import typer

from tiebreak.cli.common import settings

app = typer.Typer()

Port = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=65535, show_default="8000", help="0 picks a free one."),
]


@app.command()
def serve(
    host: Annotated[
        str | None,
        typer.Option(metavar="HOST", show_default="127.0.0.1", help="The address to listen on."),
    ] = None,
    port: Port = None,
    watch: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", exists=True, help="Also tail this file, or the files below this folder."
        ),
    ] = None,
) -> None:
    """Run the service: ingest, the read API, the dashboard and the scheduled jobs."""
    from tiebreak.service import server

    server.serve(settings(host=host, port=port, watch=watch))
