"""tiebreak what-if, flips and corpus."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from tiebreak.cli import what_if_output as output
from tiebreak.cli.common import (
    AnyExperiment,
    AsJson,
    Since,
    Until,
    opened_workspace,
    window,
)
from tiebreak.cli.output import complain, print_json

if TYPE_CHECKING:
    from formats.result import Result

app = typer.Typer()

Shown = TypeVar("Shown", bound="Result")

Kind = Annotated[str | None, typer.Option(help="Only this point, such as grammarMatch.")]
Top = Annotated[int, typer.Option(min=1, help="Rows to print of each table; JSON has all.")]


@app.command("what-if")
def what_if(
    strategy: Annotated[Literal["score-rank", "priority"], typer.Option(help="What to replay.")],
    experiment: AnyExperiment = None,
    priority: Annotated[
        list[str] | None, typer.Option(metavar="A,B,C", help="Agents, the winner first.")
    ] = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    top: Top = 15,
    as_json: AsJson = False,
) -> None:
    """What another strategy would have picked, before any tester is exposed to it."""
    from analytics.collisions.names import parse_order
    from analytics.what_if.analysis import what_if

    with opened_workspace() as workspace:
        order, bounds = parse_order(priority or ()), window(workspace, since, until)
        result = workspace.ask(what_if, experiment, strategy, order, kind, *bounds)
    _show(result, as_json, output.print_what_if, top)
    for warning in result.warnings:
        complain(f"warning: {warning}")


@app.command()
def flips(
    experiment: AnyExperiment = None,
    since: Since = None,
    until: Until = None,
    top: Top = 15,
    as_json: AsJson = False,
) -> None:
    """Where a strategy really picked another action than first-match would have."""
    from analytics.what_if.flips import real_flips

    with opened_workspace() as workspace:
        result = workspace.ask(real_flips, experiment, *window(workspace, since, until))
    _show(result, as_json, output.print_flips, top)


@app.command()
def corpus(
    experiment: AnyExperiment = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="The most phrases.")] = 1000,
    out: Annotated[Path | None, typer.Option(help="Write to this file.", dir_okay=False)] = None,
    as_json: AsJson = False,
) -> None:
    """Real colliding requests, as a corpus for TypeAgent to probe."""
    from analytics.what_if.corpus import corpus_of

    with opened_workspace() as workspace:
        result = workspace.ask(corpus_of, experiment, kind, *window(workspace, since, until), limit)
    if out:
        out.write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")
        phrases = sum(len(action.phrases) for action in result.actions)
        complain(f"Wrote {phrases:,} phrases of {result.action_count:,} actions to {out}")
    if as_json or not out:
        print_json(result)


def _show(result: Shown, as_json: bool, as_text: Callable[[Shown, int], None], top: int) -> None:
    if as_json:
        print_json(result)
    else:
        as_text(result, top)
