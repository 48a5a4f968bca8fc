"""tiebreak verdicts."""

from enum import StrEnum
from typing import Annotated

import typer

from formats.errors import BadInput
from tiebreak.cli.common import (
    GATE_TRIPPED,
    AnyExperiment,
    AsJson,
    opened_workspace,
    window,
)
from tiebreak.cli.output import complain, draw, print_json

app = typer.Typer()


class Gate(StrEnum):
    ABORT = "abort"
    HOLD = "hold"
    NO_DATA = "no-data"
    NEVER = "never"


_TRIPPED_BY = {
    Gate.ABORT: ("abort",),
    Gate.HOLD: ("abort", "hold"),
    Gate.NO_DATA: ("abort", "hold", "no-data"),
    Gate.NEVER: (),
}


@app.command()
def verdicts(
    experiment: AnyExperiment = None,
    fail_on: Annotated[
        Gate, typer.Option(help="Exit 3 on this verdict, or on one listed before it.")
    ] = Gate.NEVER,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="As they stood at this date or time.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Promote, hold or abort, and why. Name an experiment to see its evidence."""
    from analytics.verdicts.current import current_verdicts
    from queries.evidence_document import all_verdicts, one_verdict

    with opened_workspace() as workspace:
        result = current_verdicts(workspace, experiment, window(workspace, None, until)[1])
    if as_json:
        print_json(result)
    else:
        draw(one_verdict(result, workspace.plan.zone) if experiment else all_verdicts(result))
    if tripped := [each for each in result.verdicts if each.verdict in _TRIPPED_BY[fail_on]]:
        complain("Gate tripped: " + ", ".join(f"{each.id} is {each.verdict}" for each in tripped))
        raise typer.Exit(GATE_TRIPPED)
    # A baseline without guardrails says nothing of any change.
    judged = [each for each in result.verdicts if experiment or not each.is_baseline]
    if fail_on is not Gate.NEVER and all(each.verdict == "no-data" for each in judged):
        raise BadInput(
            "the gate judged nothing: no experiment of the plan in force has data, baselines "
            "aside. Check the plan with `tiebreak plan check`, and that this is the right store"
        )
