"""Options and set-up that many commands share."""

import getpass
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from formats.errors import BadInput
from formats.times import parse_window

if TYPE_CHECKING:
    from analytics.facts.workspace import Workspace
    from store.protocol import Store
    from tiebreak.settings import Settings

GATE_TRIPPED = 3

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="From this date, or ISO 8601 time with an offset, inclusive."
    ),
]
Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="Up to this date or time, exclusive.")
]
Limit = Annotated[int, typer.Option(metavar="N", min=1, help="List at most this many.")]
Offset = Annotated[int, typer.Option(metavar="N", min=0, help="Skip this many first.")]
Kind = Annotated[
    str | None, typer.Option(metavar="POINT", help="Only this point, such as grammarMatch.")
]
AnyExperiment = Annotated[str | None, typer.Argument(help="Only this experiment.")]


def settings(**flags: Any) -> "Settings":
    from tiebreak.settings import load_settings

    return load_settings(**flags)


@contextmanager
def opened_store() -> Iterator["Store"]:
    with closing(settings().open_store()) as store:
        yield store


@contextmanager
def opened_workspace() -> Iterator["Workspace"]:
    """Its first answer refreshes the facts."""
    workspace = settings().open_workspace()
    with closing(workspace.store):
        yield workspace


def window(
    workspace: "Workspace", since: str | None, until: str | None
) -> tuple[int | None, int | None]:
    zone = workspace.plan.time_zone  # a broken plan is no wrong usage
    try:
        return parse_window(since, until, zone)
    except BadInput as error:
        raise typer.BadParameter(str(error)) from None


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container run under a bare user id
        raise typer.BadParameter("this user has no login name", param_hint="--author") from None
