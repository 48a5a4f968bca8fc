"""The command line. Commands import what they need when they run, so that start-up stays quick."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from formats.errors import TiebreakError
from tiebreak.cli import plain_help
from tiebreak.cli.output import complain

# By the heading that each module's commands have in --help.
_MODULES = {
    "Run": ("demo", "serve"),
    "Take events in": ("importing", "ship", "pull"),
    "Read the figures": ("figures", "events"),
    "Decide": ("compare", "review", "verdicts"),
    "Explore": ("collisions", "similarity", "tables", "mirror"),
    "Explain traces": ("runs", "traces"),
    "Administer": ("access", "notify", "upkeep"),
}

plain_help.install()
app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _heading, _names in _MODULES.items():
    for _name in _names:
        _commands: typer.Typer = import_module(f"tiebreak.cli.{_name}").app
        for _each in (*_commands.registered_commands, *_commands.registered_groups):
            _each.rich_help_panel = _heading  # type: ignore[attr-defined]
        app.add_typer(_commands)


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
