"""The command line. Commands import what they need when they run, so that start-up stays quick."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from formats.errors import TiebreakError
from tiebreak.cli.help import CommandsByTask
from tiebreak.cli.output import complain

_MODULES = """
    access backups changes collisions compare decisions demo events figures importing mirror notify
    plan privacy pull reports review runs serve ship similarity tables traces upkeep verdicts
"""

app = typer.Typer(
    cls=CommandsByTask,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in _MODULES.split():
    app.add_typer(import_module(f"tiebreak.cli.{_module}").app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tiebreak {version('tiebreak')}")
        raise typer.Exit


@app.callback()
def tiebreak(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Whether a change to how your assistant routes requests is safe to roll out."""


def main() -> None:
    os.umask(0o077)  # stores, exports and reports hold what people said and who they are
    try:
        app(prog_name="tiebreak")
    except (TiebreakError, OSError) as error:
        complain(f"error: {error}")
        sys.exit(1)
