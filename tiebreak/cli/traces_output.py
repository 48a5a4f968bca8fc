"""The trace commands' results, for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tiebreak.cli.output import print_lines, print_table, say

if TYPE_CHECKING:
    from analytics.traces.evidence import Evidence
    from analytics.traces.repeats import CallEvidence, Finding
    from analytics.traces.retry import RetryAnalysis
    from analytics.traces.scan import RetryFindings
    from analytics.traces.stored_spans import TracePage
    from analytics.traces.timeline import Timeline, Timelines

_COLOURS = {"HIGH": "bold red", "MEDIUM": "bold yellow", "SAFE": "bold green"}
_MOST_SHOWN = 200


def trace_page(page: "TracePage") -> None:
    rows = [
        (
            t.trace_id,
            t.started_at,
            t.name,
            t.source,
            _ms(t.duration_ms),
            t.spans,
            t.tool_calls,
            t.errors,
        )
        for t in page.traces
    ]
    if rows:
        print_table(
            ["Trace", "Started", "Name", "Format", ">Time", ">Spans", ">Tools", ">Errors"], rows
        )
    say(f"{len(rows):,} of {page.total:,} stored traces. `tiebreak traces TRACE` shows one.", "dim")


def evidence(result: "Evidence") -> None:
    for trace in result.traces:
        say(f"{trace.trace_id}: {trace.spans:,} spans, {', '.join(trace.sources)}", "bold")
        if calls := trace.tool_calls[:_MOST_SHOWN]:
            print_table(
                ["Started", "Tool", "Outcome", "Arguments", "Error or result"],
                [
                    (c.started_at, c.tool, c.outcome, c.arguments, c.error or c.result)
                    for c in calls
                ],
            )
        _rest(len(trace.tool_calls))
        say(f"It {'holds' if trace.judgeable else 'lacks'} the evidence to judge a retry.")
        print_lines(f"  {gap}" for gap in trace.gaps)


def timelines(result: "Timelines", unfold: bool) -> None:
    for each in result.timelines:
        say(f"{each.trace_id}, started {each.started_at}", "bold")
        print_lines(_waterfall(each, unfold))
        state = "shown" if unfold else "folded"
        say(
            f"{each.model_calls:,} model calls and {each.tool_calls:,} tool calls. Utility calls "
            f"{state}: {each.utility_calls:,} model, {each.utility_tool_calls:,} tool."
            + (" --utility shows them." if each.utility_calls and not unfold else "")
        )
        print_lines(f"Warning: {warning}" for warning in each.warnings)


def _waterfall(timeline: "Timeline", unfold: bool) -> Iterator[str]:
    from analytics.traces.timeline import NESTED_LEVELS, waterfall

    yield f"{'Start':>12} {'Time':>12} {'Tokens':>9}"
    for node, call in waterfall(timeline.root):
        if node.folded and not unfold:
            continue
        item = call or node
        tokens = "" if item.total_tokens is None else f"{item.total_tokens:,}"
        indent = "  " * (min(node.depth, NESTED_LEVELS) + bool(call))
        label = f"{item.kind} {item.name}"
        if call and call.error is not None:
            label += f" (failed: {call.error or 'no message'})"
        elif not call and node.utility:
            label += " (utility)"
        elif not call and node.branched_from:
            label += f" (from {node.branched_from})"
        yield f"{_ms(item.offset_ms):>12} {_ms(item.duration_ms):>12} {tokens:>9}  {indent}{label}"


def retry_analysis(result: "RetryAnalysis") -> None:
    say(result.verdict, _COLOURS[result.verdict])
    print_lines(
        f"Attempt {a.attempt}: {a.name}, tool calls: {a.tool_calls:,}" for a in result.attempts
    )
    if not result.findings:
        say("No tool that the policy marks as side-effecting was called twice.")
    _findings(result.findings[:_MOST_SHOWN], result.uncovered_tools)
    _rest(len(result.findings))
    print_lines(f"Warning: {warning}" for warning in result.warnings)


def retry_findings(result: "RetryFindings") -> None:
    if not result.scanned:
        say("Nothing was scanned: give --policy, or set TIEBREAK_RETRY_POLICY.")
        return
    say(
        f"{result.high:,} HIGH and {result.medium:,} MEDIUM among calls at most "
        f"{result.window_hours:g} hours apart; {len(result.findings):,} shown."
    )
    _findings(result.findings, result.uncovered_tools)


def _findings(findings: list["Finding"], uncovered: list[str]) -> None:
    for finding in findings:
        say()
        say(f"{finding.verdict} {finding.code}: {finding.tool}", _COLOURS[finding.verdict])
        lines = [
            finding.message,
            *_call("earlier", finding.earlier),
            *_call("later", finding.later),
        ]
        print_lines(f"  {line}" for line in (*lines, finding.advice) if line)
    if uncovered:
        say()
        say(f"Not covered by the policy, so not judged: {', '.join(uncovered)}")


def _call(label: str, call: "CallEvidence") -> Iterator[str]:
    attempt = f"attempt {call.attempt}, " if call.attempt else ""
    yield f"{label:<8} {attempt}{call.started_at}, trace {call.trace_id}, span {call.span_id}"
    fields = ", ".join(f"{name}={value or 'missing'}" for name, value in call.identity.items())
    said = call.error or call.result
    yield f"{'':<8} {fields}; {call.outcome}{f': {said}' if said else ''}"


def _rest(total: int) -> None:
    if total > _MOST_SHOWN:
        say(f"{total - _MOST_SHOWN:,} more are in --json.", "dim")


def _ms(duration: float) -> str:
    return f"{duration:,.1f} ms"
