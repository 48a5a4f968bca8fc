"""tiebreak changes."""

from shlex import quote
from typing import Annotated

import typer

from formats.errors import BadInput
from tiebreak.cli.common import AsJson, Since, Until, opened_workspace, window
from tiebreak.cli.output import draw, print_json, say

_SHOWN = 5
app = typer.Typer()

_RATES = "collision-rate, divergence, misroute-rate, failure-rate or resolved-rate."


@app.command()
def changes(
    experiment: Annotated[str, typer.Argument(help="Whose rate it is.")],
    metric: Annotated[str, typer.Option(metavar="NAME", help=_RATES)],
    since: Since = None,
    until: Until = None,
    kind: Annotated[
        str | None, typer.Option(metavar="POINT", help="A point other than the plan's.")
    ] = None,
    strategy: Annotated[
        str | None, typer.Option(metavar="NAME", help="Another one's divergence.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Contributors in each list: 5, or 1,000 in JSON."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Why a rate moved: the last seven days, or another window, against the one before."""
    from analytics.changes.comparing import DEFAULT_CONTRIBUTORS, find_changes, windows_of
    from analytics.figures.filters import find_rate
    from formats.times import now_ms
    from queries.changes_document import changes_blocks

    with opened_workspace() as workspace:
        try:
            find_rate(metric)
            windows = windows_of(*window(workspace, since, until), now_ms())
        except BadInput as error:
            raise typer.BadParameter(str(error)) from None
        limit = limit or (DEFAULT_CONTRIBUTORS if as_json else _SHOWN)
        result = workspace.ask(find_changes, experiment, metric, windows, kind, strategy, limit)
    if as_json:
        print_json(result)
        return
    draw(changes_blocks(result, workspace.plan.zone))
    if result.difference is not None:
        flags = " ".join(f"--{name} {quote(value)}" for name, value in result.events.items())
        say()
        say("To list one's events, add --tester, --pair or --phrase to:", "dim")
        say(f"tiebreak events {flags}", "dim")
