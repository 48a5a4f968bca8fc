"""tiebreak ship."""

import signal
import sys
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from formats.errors import BadInput
from tiebreak.cli.common import AsJson, report_outcome, settings
from tiebreak.cli.output import complain, printable

if TYPE_CHECKING:
    from ingest.shipper.shipper import Shipper

app = typer.Typer()

_LONGEST_NAME = 100  # the service's limit


@app.command()
def ship(
    to: Annotated[str, typer.Option(metavar="URL", help="The service's address.")],
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="DIR", show_default="~/.typeagent", help="A folder to look in, or one file."
        ),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Send what is there, and stop.")] = False,
    tester: Annotated[
        str | None, typer.Option(help="Your name, where the service uses no tokens.")
    ] = None,
    drop_text: Annotated[
        bool, typer.Option("--drop-text", help="Send nothing that you typed, masked or not.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Send events and route records to the service as they come. The token is TIEBREAK_TOKEN."""
    import stamina

    from ingest.intake import uploader_name
    from ingest.shipper.destination import Service
    from ingest.shipper.shipper import Shipper

    root, config = (folder or Path("~/.typeagent")).expanduser(), settings()
    tester = uploader_name(tester)
    if as_json and not once:
        raise typer.BadParameter("--json needs --once")
    if once and folder and not root.exists():
        raise typer.BadParameter(f"{printable(root)} is not a folder or a file")
    if len(tester or "") > _LONGEST_NAME:
        raise typer.BadParameter(f"--tester may have {_LONGEST_NAME} characters")
    try:
        service = Service(to, config.token.get_secret_value() if config.token else None, tester)
    except BadInput as error:
        raise typer.BadParameter(str(error)) from None
    stamina.instrumentation.set_on_retry_hooks([])  # the shipper logs failures in its own words
    with closing(service):
        shipper = Shipper(root, service, config.home, drop_text=drop_text)
        if once:
            _once(shipper, as_json)
        else:
            _forever(shipper, service.name)


def _once(shipper: "Shipper", as_json: bool) -> None:
    from ingest.shipper.running import ship_once

    shipment = ship_once(shipper)
    if not shipment.files:
        complain(f"No .jsonl file was found under {shipper.root}.")
    for failure in shipment.failures:
        complain(f"error: {printable(failure)}")
    report_outcome(shipment, as_json)
    if shipment.failures:
        raise typer.Exit(1)


def _forever(shipper: "Shipper", address: str) -> None:
    from ingest.shipper.running import ship_forever

    # Stopping at any moment is safe, so there is nothing to finish first.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with suppress(KeyboardInterrupt):
        absent = "" if shipper.root.exists() else " (not there yet)"
        _log(f"Shipping from {shipper.root}{absent} to {address}")
        ship_forever(shipper, _log)


def _log(text: str) -> None:
    complain(f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S} {printable(text)}")
