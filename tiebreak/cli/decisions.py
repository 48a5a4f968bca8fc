"""tiebreak sign-off, veto, waive, start, note, status and decisions."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from formats.errors import BadInput
from tiebreak.cli.common import AnyExperiment, AsJson, login_name, opened_workspace, window
from tiebreak.cli.output import complain, draw, print_json, printable, say

if TYPE_CHECKING:
    from analytics.verdicts.decisions import Kind

app = typer.Typer()

Experiment = Annotated[str, typer.Argument(help="An id from the plan.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why, for those who read it later.")]
Author = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who decided. Your login name by default.")
]
Withdraw = Annotated[bool, typer.Option("--withdraw", help="Take back those that stand.")]


@app.command()
def sign_off(
    experiment: Experiment,
    note: Note,
    withdraw: Withdraw = False,
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Vouch for what the figures cannot show, such as that users saw no regression."""
    _record(experiment, "withdraw-sign-off" if withdraw else "sign-off", note, author, as_json)


@app.command()
def veto(
    experiment: Experiment,
    note: Note,
    withdraw: Withdraw = False,
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Abort an experiment, whatever its figures."""
    _record(experiment, "withdraw-veto" if withdraw else "veto", note, author, as_json)


@app.command()
def waive(
    experiment: Experiment,
    criterion: Annotated[
        str, typer.Argument(help="Its id in the plan, its metric, or action:NAME.")
    ],
    note: Note,
    withdraw: Withdraw = False,
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Accept an open guardrail, an unproven gain or an action at risk, for this run."""
    kind: Kind = "withdraw-waiver" if withdraw else "waiver"
    _record(experiment, kind, note, author, as_json, criterion=criterion)


@app.command()
def start(
    experiment: Experiment,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Backdate it to this date or time.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Undo this run's start, so the run before goes on.")
    ] = False,
    note: Note = "",
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Start a new run: no earlier event, sign-off, veto or waiver counts in it."""
    from analytics.verdicts.deciding import left_behind

    with opened_workspace() as workspace:
        planned, (began, _) = workspace.plan.require(experiment), window(workspace, since, None)
        behind = None if yes or withdraw else left_behind(workspace, planned, began)
    if behind:
        complain(printable(f"A new run of {planned.id} leaves behind {behind}."))
        if not sys.stdin.isatty():
            raise BadInput("nothing was started; add --yes to confirm")
        typer.confirm("Start it?", abort=True, err=True)
    _record(
        experiment, "withdraw-start" if withdraw else "start", note, author, as_json, since=began
    )


@app.command()
def note(
    experiment: Experiment, note: Note, author: Author = None, as_json: AsJson = False
) -> None:
    """Keep a remark beside an experiment's verdict."""
    _record(experiment, "note", note, author, as_json)


@app.command()
def status(
    experiment: Experiment,
    status: Annotated[
        Literal["planned", "running", "complete", "aborted", "blocked"],
        typer.Argument(help="Its new status."),
    ],
    note: Note = "",
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Set an experiment's status. `running` resumes its run, and only `start` begins one."""
    _record(experiment, "status", note, author, as_json, status=status)


@app.command()
def decisions(experiment: AnyExperiment = None, as_json: AsJson = False) -> None:
    """List sign-offs, vetoes, waivers, starts, withdrawals, notes and statuses, oldest first."""
    from analytics.verdicts.decisions import list_decisions
    from queries.decisions_document import decisions_table

    with opened_workspace() as workspace:
        result = list_decisions(workspace.store, workspace.plan, experiment)
    if as_json:
        print_json(result)
    elif result.decisions:
        draw([decisions_table(result.decisions, workspace.plan.zone)])
    else:
        say("No decisions are recorded.")


def _record(
    experiment: str,
    kind: "Kind",
    note: str,
    author: str | None,
    as_json: bool,
    **details: Any,
) -> None:
    from analytics.verdicts.current import current_verdicts
    from analytics.verdicts.deciding import decide
    from queries.decisions_document import decision_name

    author = login_name() if author is None else author
    with opened_workspace() as workspace:
        decision = decide(workspace, experiment, kind, author=author, note=note, **details)
        id_ = decision.experiment
        undo = shlex.join(["tiebreak", "start", id_, "--withdraw"])
        behind = f"The new run leaves behind {decision.leaves_behind}. `{undo}` undoes that."
        if as_json:
            print_json(decision)
            if decision.leaves_behind:
                complain(printable(behind))
            return
        say(f"Recorded for {id_}, by {decision.author}: {decision_name(decision)}.")
        if decision.leaves_behind:
            say(behind)
        (verdict,) = current_verdicts(workspace, experiment).verdicts
    say(f"The verdict is {verdict.verdict}. {verdict.reason}")
