"""tiebreak sign-off, veto, note, status and decisions."""

import getpass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tiebreak.cli.common import AnyExperiment, AsJson, opened_workspace
from tiebreak.cli.output import print_json, say

if TYPE_CHECKING:
    from analytics.plan.model import Status
    from analytics.verdicts.decisions import Kind

app = typer.Typer()

Experiment = Annotated[str, typer.Argument(help="An id from the plan.")]
Note = Annotated[str, typer.Option(help="Why, for those who read it later.")]
Author = Annotated[str | None, typer.Option(help="Who decided. Your login name by default.")]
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
def note(
    experiment: Experiment, note: Note, author: Author = None, as_json: AsJson = False
) -> None:
    """Keep a remark beside an experiment's verdict."""
    _record(experiment, "note", note, author, as_json)


@app.command()
def status(
    experiment: Experiment,
    status: Annotated[
        Literal["planned", "running", "complete", "aborted", "blocked"], typer.Argument()
    ],
    note: Note = "",
    author: Author = None,
    as_json: AsJson = False,
) -> None:
    """Set an experiment's status. `running` starts a new run: nothing earlier counts in it."""
    _record(experiment, "status", note, author, as_json, status)


@app.command()
def decisions(experiment: AnyExperiment = None, as_json: AsJson = False) -> None:
    """List sign-offs, vetoes, withdrawals, notes and statuses, oldest first."""
    from analytics.verdicts.decisions import list_decisions
    from tiebreak.cli.verdicts_output import print_decisions

    with opened_workspace() as workspace:
        result = list_decisions(workspace.store, workspace.plan, experiment)
    if as_json:
        print_json(result)
    elif result.decisions:
        print_decisions(result.decisions)
    else:
        say("No decisions are recorded.")


def _record(
    experiment: str,
    kind: "Kind",
    note: str,
    author: str | None,
    as_json: bool,
    status: "Status | None" = None,
) -> None:
    from analytics.verdicts.current import current_verdicts
    from analytics.verdicts.decisions import record_decision
    from queries.verdict_text import decision_name

    author = _login_name() if author is None else author
    with opened_workspace() as workspace:
        decision = record_decision(
            workspace.store,
            workspace.plan,
            experiment,
            kind,
            author=author,
            note=note,
            status=status,
        )
        if as_json:
            print_json(decision)
            return
        say(f"Recorded for {decision.experiment}, by {decision.author}: {decision_name(decision)}.")
        (verdict,) = current_verdicts(workspace, experiment).verdicts
    say(f"The verdict is {verdict.verdict}. {verdict.reason}")


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container run under a bare user id
        raise typer.BadParameter("this user has no login name", param_hint="--author") from None
