"""tiebreak pull."""

import signal
import time
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from formats.errors import NotFound
from tiebreak.cli.common import AsJson, settings
from tiebreak.cli.output import complain
from tiebreak.terminal import report_outcome

if TYPE_CHECKING:
    from ingest.intake import Outcome
    from ingest.pull.puller import Puller

app = typer.Typer()


@app.command()
def pull(
    source: Annotated[
        str | None,
        typer.Argument(
            help="A MongoDB URL or a Cosmos DB connection string.",
            show_default="TIEBREAK_PULL_SOURCE",
        ),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Pull what is there now, and end.")] = False,
    database: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The database.", show_default="SOURCE's, or telemetrydb"),
    ] = None,
    collection: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The collection or container.", show_default="dispatcherlogs"
        ),
    ] = None,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Also read again what was pulled before.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Follow the database that TypeAgent logs to. It is only read."""
    from ingest.intake import Outcome
    from ingest.pull.puller import Puller, open_source

    chosen = settings(pull_source=source, pull_database=database, pull_collection=collection)
    if chosen.pull_source is None:
        raise typer.BadParameter("give a SOURCE, or set TIEBREAK_PULL_SOURCE")
    address = chosen.pull_source.get_secret_value()
    opened, total = open_source(address, chosen.pull_database, chosen.pull_collection), Outcome()
    with closing(chosen.open_store()) as store:
        puller = Puller(store, opened, total.add)
        if from_start:
            puller.start_over()
        if once:
            try:
                puller.reconcile()
            except NotFound as nothing:
                complain(f"{nothing}; --database and --collection name another")
        else:
            _follow(puller, total, chosen.pull_seconds)
    report_outcome(total, as_json)


def _follow(puller: "Puller", total: "Outcome", seconds: float) -> None:
    """Through any outage, until Ctrl-C or SIGTERM."""
    from store.protocol import StoreUnavailable

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    complain(f"Following {puller.source.location}. Press Ctrl-C to stop.")
    last_news = None
    try:
        while True:
            try:
                puller.catch_up()
                news = f"Up to date: {total.accepted:,} accepted, {total.rejected:,} rejected"
            except (StoreUnavailable, NotFound) as error:
                news = f"{error}; trying again every {seconds:g} s"
            if news != last_news:
                complain(last_news := news)
            time.sleep(seconds)
    except KeyboardInterrupt:
        return  # a pull may be cut off anywhere
