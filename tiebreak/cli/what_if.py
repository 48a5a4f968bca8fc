"""tiebreak what-if, flips and corpus."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tiebreak.cli import what_if_output as output
from tiebreak.cli.common import (
    GATE_TRIPPED,
    AnyExperiment,
    AsJson,
    Kind,
    Since,
    Until,
    opened_workspace,
    window,
)
from tiebreak.cli.output import complain, print_json

if TYPE_CHECKING:
    from analytics.facts.workspace import Workspace
    from analytics.review.gain import Gain
    from analytics.review.picks import Selection
    from analytics.typeagent.collisions.replay import Replayable

app = typer.Typer()

Priority = Annotated[
    list[str] | None, typer.Option(metavar="A,B,C", help="Agents, the winner first.")
]
Top = Annotated[int, typer.Option(min=1, help="Rows to print of each table; JSON has all.")]
FailOn = Annotated[
    Literal["worse", "undecided"] | None,
    typer.Option(help="Exit 3 if the gain is worse; with `undecided`, unless it is better."),
]


@app.command("what-if")
def what_if(
    strategy: Annotated[Literal["score-rank", "priority"], typer.Option(help="What to replay.")],
    experiment: AnyExperiment = None,
    priority: Priority = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    fail_on: FailOn = None,
    top: Top = 15,
    as_json: AsJson = False,
) -> None:
    """What another strategy would have picked, before any tester is exposed to it."""
    from analytics.what_if.analysis import what_if

    with opened_workspace() as workspace:
        selected = selection(workspace, experiment, kind, since, until, strategy, priority)
        result = what_if(workspace, selected)
    if as_json:
        print_json(result)
    else:
        output.print_what_if(result, top)
    for warning in result.warnings:
        complain(f"warning: {warning}")
    _gate(result.gain, fail_on)


@app.command()
def flips(
    experiment: AnyExperiment = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    fail_on: FailOn = None,
    top: Top = 15,
    as_json: AsJson = False,
) -> None:
    """Where a strategy really picked another action than first-match, and whether a better one."""
    from analytics.what_if.flips import flips_and_gain

    with opened_workspace() as workspace:
        result = flips_and_gain(workspace, selection(workspace, experiment, kind, since, until))
    if as_json:
        print_json(result)
    else:
        output.print_gain(result.gain)
        output.print_flips(result.flips, top)
    _gate(result.gain, fail_on)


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
    """Real colliding requests, the labelled first, as a corpus to probe."""
    from analytics.review.labels import read_labels
    from analytics.what_if.corpus import corpus_of

    with opened_workspace() as workspace:
        selected = selection(workspace, experiment, kind, since, until)
        result = workspace.ask(corpus_of, selected, read_labels(workspace.store), limit)
    if out:
        out.write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")
        phrases = sum(len(action.phrases) for action in result.actions)
        complain(f"Wrote {phrases:,} phrases of {result.action_count:,} actions to {out}")
    if as_json or not out:
        print_json(result)


def selection(
    workspace: "Workspace",
    experiment: str | None,
    kind: str | None,
    since: str | None,
    until: str | None,
    strategy: "Replayable | None" = None,
    priority: list[str] | None = None,
) -> "Selection":
    from analytics.review.picks import Selection
    from analytics.typeagent.collisions.names import parse_order

    recorded = Selection(experiment, None, (), kind, *window(workspace, since, until))
    return recorded.replaying(strategy, parse_order(priority or ()))


def _gate(gain: "Gain", fail_on: str | None) -> None:
    if fail_on and gain.verdict in ("worse", fail_on):
        complain(f"Gate tripped. {gain.sentence}")
        raise typer.Exit(GATE_TRIPPED)
