"""The arguments of `tiebreak ship`. argparse reads them, since typer would add 15 MB."""

import os
import shlex
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from subprocess import list2cmdline

import stamina

from formats.cleaning import clean_text
from formats.errors import BadInput, TiebreakError
from ingest.shipper.destination import Service
from ingest.shipper.running import ship_forever, ship_once
from ingest.shipper.shipper import Shipper
from tiebreak.settings import load_settings
from tiebreak.shipper import SUMMARY
from tiebreak.shipper.check import check, describe
from tiebreak.terminal import complain, print_json, print_lines, printable, report_outcome

_LONGEST_NAME = 100  # the service's limit


def main() -> None:
    """The `tiebreak` of the shipper's own distribution."""
    os.umask(0o077)  # a line that is set aside holds what its tester typed
    alone = "This is the shipper alone. Tiebreak's other commands are in the full package."
    parser = ArgumentParser(prog="tiebreak", usage=f"tiebreak ship [DIR] --to URL\n{alone}")
    release = f"tiebreak {version('tiebreak-shipper')} (the shipper alone)"
    parser.add_argument("--version", action="version", version=release)
    parser.add_argument("command", choices=["ship"], help=SUMMARY)
    parser.parse_args(sys.argv[1:2])
    try:
        ship(sys.argv[2:])
    except (TiebreakError, OSError) as error:
        complain(f"error: {error}")
        sys.exit(1)


def ship(arguments: Sequence[str]) -> None:
    parser = _parser()
    given, settings = parser.parse_args(arguments), load_settings()
    token = settings.token.get_secret_value() if settings.token else None
    root = (given.folder or Path("~/.typeagent")).expanduser()
    try:
        _validate(given, root, token)
        service = Service(given.to, token, given.tester)
    except BadInput as error:
        parser.error(str(error))
    stamina.instrumentation.set_on_retry_hooks([])  # the shipper logs failures in its own words
    with closing(service):
        shipper = Shipper(root, service, settings.home, drop_text=given.drop_text)
        if given.check:
            _check(shipper, service, given)
        elif given.once:
            _once(shipper, given.json)
        else:
            _forever(shipper, service.name)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="tiebreak ship", description=SUMMARY, allow_abbrev=False)
    add, add_mode = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    where = "A folder to look in, or one file. The default is ~/.typeagent."
    add("folder", nargs="?", type=Path, metavar="DIR", help=where)
    add("--to", required=True, metavar="URL", help="The service's address.")
    add_mode("--once", action="store_true", help="Send what is there, and stop.")
    add_mode(
        "--check",
        action="store_true",
        help="Say whether your events, requests and ratings arrive, and what to type if not.",
    )
    add(
        "--tester",
        type=lambda name: clean_text(name, "user").strip(),
        metavar="NAME",
        help="Your name, where the service uses no tokens.",
    )
    add("--drop-text", action="store_true", help="Send nothing that you typed, masked or not.")
    add("--json", action="store_true", help="Print JSON, and nothing else.")
    return parser


def _validate(given: Namespace, root: Path, token: str | None) -> None:
    if given.json and not (given.once or given.check):
        raise BadInput("--json needs --once or --check")
    if given.once and given.folder and not root.exists():
        raise BadInput(f"{printable(root)} is not a folder or a file")
    if len(given.tester or "") > _LONGEST_NAME:
        raise BadInput(f"--tester may have {_LONGEST_NAME} characters")
    if given.check and not (token or given.tester):
        raise BadInput("--check must know who you are: set TIEBREAK_TOKEN, or give --tester")


def _check(shipper: Shipper, service: Service, given: Namespace) -> None:
    words = [
        "tiebreak",
        "ship",
        *([str(shipper.root)] if given.folder else []),
        "--to",
        service.name,
    ]
    words += ["--tester", given.tester] if given.tester else []
    words += ["--drop-text"] if given.drop_text else []
    result = check(shipper, service, list2cmdline(words) if os.name == "nt" else shlex.join(words))
    if given.json:
        print_json(result)
    else:
        print_lines(describe(result))
    if result.problems:
        sys.exit(1)


def _once(shipper: Shipper, as_json: bool) -> None:
    shipment = ship_once(shipper)
    if not shipment.files:
        complain(f"No .jsonl file was found under {shipper.root}.")
    for failure in shipment.failures:
        complain(f"error: {printable(failure)}")
    report_outcome(shipment, as_json)
    if shipment.failures:
        sys.exit(1)


def _forever(shipper: Shipper, address: str) -> None:
    # Stopping at any moment is safe, so there is nothing to finish first.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with suppress(KeyboardInterrupt):
        absent = "" if shipper.root.exists() else " (not there yet)"
        _log(f"Shipping from {shipper.root}{absent} to {address}")
        ship_forever(shipper, _log)


def _log(text: str) -> None:
    complain(f"{datetime.now().astimezone():%Y-%m-%d %H:%M:%S} {printable(text)}")
