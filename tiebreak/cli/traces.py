"""tiebreak traces, timeline, spans, analyze-retry and retries."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from tiebreak.cli import spans_output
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
    Path | None,
    typer.Option(
        "--policy", metavar="PATH", help="A retry policy. Default: TIEBREAK_RETRY_POLICY."
    ),
]
Search = Annotated[
    str, typer.Option(metavar="WORDS", help="Only those with every word, in any order and case.")
]
Failed = Annotated[bool, typer.Option("--failed", help="Only those in which something failed.")]

_TRIPPED_BY = {"high": ("HIGH",), "medium": ("HIGH", "MEDIUM"), "never": ()}


@app.command()
def traces(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TRACE]...", help="Stored trace ids, files or folders."),
    ] = None,
    search: Search = "",
    failed: Failed = False,
    findings: Annotated[
        bool, typer.Option("--findings", help="Only those with a risky repeat.")
    ] = False,
    sort: Annotated[
        Literal["time", "duration", "tokens", "errors"],
        typer.Option(case_sensitive=False, help="The newest, or the largest, first."),
    ] = "time",
    reverse: Annotated[bool, typer.Option("--reverse", help="Sort the other way.")] = False,
    since: Since = None,
    until: Until = None,
    policy: PolicyFile = None,
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """The stored agent traces; or one trace's tool calls, and whether it can be judged."""
    if sources:
        from analytics.traces.evidence import examine

        if search or failed or findings or sort != "time" or reverse or since or until:
            raise typer.BadParameter(
                "searching, filtering and sorting are for the list of stored traces; "
                "`tiebreak spans TRACE` searches within one"
            )
        evidence = examine(inputs.spans(sources, whole=False), inputs.policy(policy))
        (print_json if as_json else show.evidence)(evidence)
        return
    from analytics.traces.scanner import Scanner
    from analytics.traces.trace_list import TraceQuery, list_traces

    query = TraceQuery(search, failed, findings, sort, reverse)
    scanner = Scanner.from_file(policy or settings().retry_policy, settings().retry_window_hours)
    with opened_workspace() as workspace:
        bounds = window(workspace, since, until)
        page = list_traces(workspace, limit, offset, *bounds, query, scanner)
    (print_json if as_json else show.trace_page)(page)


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
def spans(
    source: Annotated[str, typer.Argument(metavar="TRACE", help="A stored trace's id, or a file.")],
    span: Annotated[str | None, typer.Argument(help="Show all that this span holds.")] = None,
    trace: Annotated[
        str | None, typer.Option(metavar="ID", help="Which trace, of a file that holds several.")
    ] = None,
    search: Search = "",
    failed: Failed = False,
    unread: Annotated[
        bool, typer.Option("--unread", help="Only those that were not understood.")
    ] = False,
    sort: Annotated[
        Literal["tree", "duration"],
        typer.Option(case_sensitive=False, help="As a tree, or the longest first."),
    ] = "tree",
    limit: Limit = 200,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """A trace's spans; or what was said in one: its conversation, or its arguments and result."""
    from analytics.traces.outline import Outline, SpanFilter, list_spans
    from analytics.traces.span_detail import span_detail

    outline = Outline(inputs.one_trace(source, trace))
    if span is not None:
        (print_json if as_json else spans_output.detail)(span_detail(outline, span))
        return
    page = list_spans(outline, SpanFilter(search, failed, unread), sort, limit, offset)
    (print_json if as_json else spans_output.span_page)(page)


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
    from analytics.traces.scanner import Scanner

    rules, hours = inputs.policy(policy), settings().retry_window_hours
    with opened_workspace() as workspace:
        bounds = window(workspace, since, until)
        result = Scanner(rules, hours).findings(workspace, *bounds, limit, offset)
    (print_json if as_json else show.retry_findings)(result)
