"""tiebreak diff and runs."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tiebreak.cli import runs_output as show
from tiebreak.cli.common import GATE_TRIPPED, AsJson, Limit, Offset, opened_workspace
from tiebreak.cli.output import print_json
from tiebreak.cli.traces_input import read_sources

app = typer.Typer()


@app.command()
def diff(
    sources: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Files, folders or stored run ids.")
    ],
    utterance: Annotated[
        str | None, typer.Option(metavar="ID", help="Show only this utterance, stage by stage.")
    ] = None,
    steps: Annotated[
        bool,
        typer.Option("--steps", help="With --utterance: its grammar steps, and its other runs."),
    ] = False,
    repo: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="A git checkout: show the edit to each responsible file."
        ),
    ] = None,
    fail_on: Annotated[
        Literal["differ", "never"],
        typer.Option(case_sensitive=False, help="Exit 3 if any utterance differs."),
    ] = "never",
    as_json: AsJson = False,
) -> None:
    """Where versions A and B diverged in a TypeAgent Studio replay, and why."""
    from analytics.typeagent.replays.repository import add_file_diffs
    from analytics.typeagent.replays.runs import ReplayDiff, diff_runs
    from analytics.typeagent.replays.sources import load_parts, stored_parts
    from analytics.typeagent.replays.utterances import step_through

    if steps and utterance is None:
        raise typer.BadParameter("needs --utterance ID", param_hint="--steps")
    parts = list(read_sources(sources, lambda path: load_parts(path, steps), stored_parts))
    if steps and utterance is not None:
        with opened_workspace() as workspace:
            result: ReplayDiff = step_through(parts, utterance, workspace)
    else:
        result = diff_runs(parts, utterance)
    if repo is not None:
        for run in result.runs:
            add_file_diffs(run, repo)
    if as_json:
        print_json(result)
    else:
        show.replay_diff(result, in_depth=utterance is not None, with_files=repo is not None)
    if fail_on == "differ" and any(run.differ for run in result.runs):
        raise typer.Exit(GATE_TRIPPED)


@app.command()
def runs(limit: Limit = 50, offset: Offset = 0, as_json: AsJson = False) -> None:
    """The stored replay runs, newest first."""
    from analytics.typeagent.replays.stored_runs import list_runs

    with opened_workspace() as workspace:
        (print_json if as_json else show.run_page)(list_runs(workspace, limit, offset))
