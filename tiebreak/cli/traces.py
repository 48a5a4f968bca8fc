"""tiebreak traces, timeline, analyze-retry and retries."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from tiebreak.cli import traces_input as inputs
from tiebreak.cli import traces_output as show
from tiebreak.cli.common import (
    GATE_TRIPPED,
    AsJson,
    Limit,
    Offset,
    Since,
    Until,
    opened_workspace,
    settings,
    window,
)
from tiebreak.cli.output import complain, print_json

app = typer.Typer()

PolicyFile = Annotated[
    Path | None, typer.Option("--policy", help="A retry policy. Default: TIEBREAK_RETRY_POLICY.")
]

_TRIPPED_BY = {"high": ("HIGH",), "medium": ("HIGH", "MEDIUM"), "never": ()}


@app.command()
def traces(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TRACE]...", help="Stored trace ids, files or folders."),
    ] = None,
    policy: PolicyFile = None,
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """The stored agent traces; or one trace's tool calls, and whether it can be judged."""
    if sources:
        from analytics.traces.evidence import examine

        evidence = examine(inputs.spans(sources, whole=False), inputs.policy(policy))
        (print_json if as_json else show.evidence)(evidence)
        return
    from analytics.traces.stored_spans import list_traces

    with opened_workspace() as workspace:
        (print_json if as_json else show.trace_page)(list_traces(workspace, limit, offset))


@app.command()
def timeline(
    sources: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Files, folders or stored trace ids.")
    ],
    utility: Annotated[bool, typer.Option("--utility", help="Unfold utility calls.")] = False,
    as_json: AsJson = False,
) -> None:
    """What an agent did: its sub-agents, model calls and tool calls, with times and tokens."""
    from analytics.traces.timeline import timelines

    result = timelines(inputs.spans(sources))
    if as_json:
        print_json(result)
    else:
        show.timelines(result, unfold=utility)


@app.command()
def analyze_retry(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="ATTEMPT...", help="Files, folders or stored trace ids, in order."),
    ],
    policy: PolicyFile = None,
    fail_on: Annotated[
        Literal["high", "medium", "never"],
        typer.Option(case_sensitive=False, help="Exit 3 at this verdict or a worse one."),
    ] = "high",
    draft_policy: Annotated[
        bool, typer.Option("--draft-policy", help="Print a policy for the tools seen instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Whether a retry might have repeated a write."""
    from analytics.traces import retry

    if draft_policy:
        print(json.dumps(retry.draft_policy(inputs.attempts(sources)), indent=2))
        complain("This draft is guessed from names. Check each side_effect and identity_fields.")
        return
    if (rules := inputs.policy(policy)) is None:
        raise typer.BadParameter("give one; --draft-policy writes a start", param_hint="--policy")
    result = retry.analyze(inputs.attempts(sources), rules)
    (print_json if as_json else show.retry_analysis)(result)
    if result.verdict in _TRIPPED_BY[fail_on]:
        raise typer.Exit(GATE_TRIPPED)


@app.command()
def retries(
    policy: PolicyFile = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """Risky repeats among all stored traces."""
    from analytics.traces.scan import retry_findings

    rules, hours = inputs.policy(policy), settings().retry_window_hours
    with opened_workspace() as workspace:
        bounds = window(workspace, since, until)
        result = retry_findings(workspace, rules, hours, *bounds, limit, offset)
    (print_json if as_json else show.retry_findings)(result)
