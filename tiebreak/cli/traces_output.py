"""The trace commands' results, for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from formats.text_format import counted
from tiebreak.cli.output import complain, print_lines, print_table, say
from tiebreak.cli.spans_output import label, ms

if TYPE_CHECKING:
    from analytics.traces.evidence import Evidence
    from analytics.traces.failures import Step
    from analytics.traces.findings import CallEvidence, Finding
    from analytics.traces.retry import RetryAnalysis
    from analytics.traces.scan import RetryFindings
    from analytics.traces.timeline import SampleSummary, Timeline, Timelines
    from analytics.traces.trace_list import TracePage, TraceSummary

_COLOURS = {"HIGH": "bold red", "MEDIUM": "bold yellow", "SAFE": "bold green"}
_MOST_SHOWN = 200


def trace_page(page: "TracePage") -> None:
    headings = ["Trace", "Started", "Name", "Format", ">Time", ">Spans", ">Tools", ">Tokens"]
    rows = [
        (
            *(t.trace_id, t.started_at, t.name, t.source, ms(t.duration_ms), t.spans),
            *(t.tool_calls, t.total_tokens, t.errors, "; ".join(_remarks(t))),
        )
        for t in page.traces
    ]
    if rows:
        print_table([*headings, ">Errors", "Notes"], rows)
    of = (
        "stored traces"
        if page.total == page.stored
        else f"that match, among {page.stored:,} stored"
    )
    say(f"{len(rows):,} of {page.total:,} {of}. `tiebreak timeline TRACE` shows one.", "dim")
    for warning in page.warnings:
        complain(f"warning: {warning}")


def _remarks(trace: "TraceSummary") -> Iterator[str]:
    if trace.error is not None:
        yield f"failed: {trace.error[:80] or 'no message'}"
    if trace.findings:
        yield counted(trace.findings, "finding")
    if trace.unread.spans:
        yield f"{counted(trace.unread.spans, 'span')} not understood"
    if trace.sample:
        yield from _sample(trace.sample, 60)


def _sample(sample: "SampleSummary", characters: int | None = None) -> Iterator[str]:
    texts = {"input": sample.input} | {f"score {name}": v for name, v in sample.scores.items()}
    return (f"{name}: {text[:characters]}" for name, text in texts.items() if text)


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
        _failures(trace.errors)
        _unread(trace.unread.spans)
        say(f"It {'holds' if trace.judgeable else 'lacks'} the evidence to judge a retry.")
        print_lines(f"  {gap}" for gap in trace.gaps)


def timelines(result: "Timelines", unfold: bool) -> None:
    for each in result.timelines:
        say(f"{each.trace_id}, started {each.started_at}", "bold")
        if sample := each.sample:
            say(f"Task {sample.task or 'unknown'}, sample {sample.id}, epoch {sample.epoch or 1}")
            print_lines(_sample(sample))
        print_lines(_waterfall(each, unfold))
        state = "shown" if unfold else "folded"
        say(
            f"{each.model_calls:,} model calls and {each.tool_calls:,} tool calls. Utility calls "
            f"{state}: {each.utility_calls:,} model, {each.utility_tool_calls:,} tool."
            + (" --utility shows them." if each.utility_calls and not unfold else "")
        )
        print_lines(_turns(each))
        _failures(each.errors)
        _unread(each.unread.spans)
        print_lines(f"Warning: {warning}" for warning in each.warnings)


def _turns(timeline: "Timeline") -> Iterator[str]:
    for turn in timeline.turns:
        said = f"“{turn.text}” " if turn.text else ""
        yield f"Route: {said}→ {turn.picked}" + (", which failed" if turn.success is False else "")
    yield from dict.fromkeys(turn.note for turn in timeline.turns if turn.note)


def _waterfall(timeline: "Timeline", unfold: bool) -> Iterator[str]:
    from analytics.traces.failures import Step
    from analytics.traces.timeline import NESTED_LEVELS, waterfall

    yield f"{'Start':>12} {'Time':>12} {'Tokens':>9}"
    for node, call in waterfall(timeline.root):
        if node.folded and not unfold:
            continue
        item = call or node
        count = None if isinstance(item, Step) else item.total_tokens
        tokens = "" if count is None else f"{count:,}"
        indent = "  " * (min(node.depth, NESTED_LEVELS) + bool(call))
        text = label(item)
        if not call and node.utility:
            text += f" (utility: {node.utility_reason})"
        elif not call and node.branched_from:
            text += f" (from {node.branched_from})"
        yield f"{ms(item.offset_ms):>12} {ms(item.duration_ms):>12} {tokens:>9}  {indent}{text}"


def retry_analysis(result: "RetryAnalysis") -> None:
    say(result.verdict, _COLOURS[result.verdict])
    print_lines(
        f"Attempt {a.attempt}: {a.name}, tool calls: {a.tool_calls:,}" for a in result.attempts
    )
    if not result.findings:
        say("No tool that may have a side effect was called twice for one operation.")
    _findings(result.findings[:_MOST_SHOWN], result.uncovered_tools)
    _rest(len(result.findings))
    _unread(result.unread_spans)
    print_lines(f"Warning: {warning}" for warning in result.warnings)


def retry_findings(result: "RetryFindings") -> None:
    if not result.scanned:
        say("Nothing was scanned: give --policy, or set TIEBREAK_RETRY_POLICY.")
        return
    say(
        f"{result.high:,} HIGH and {result.medium:,} MEDIUM among calls at most "
        f"{result.window_hours:g} hours apart, in {counted(result.total or 0, 'finding')}; "
        f"{len(result.findings):,} shown."
    )
    _findings(result.findings, result.uncovered_tools)


def _findings(findings: list["Finding"], uncovered: list[str]) -> None:
    for finding in findings:
        say()
        say(f"{finding.verdict} {finding.code}: {finding.tool}", _COLOURS[finding.verdict])
        lines = [
            finding.message,
            f"{finding.repeats:,} such repeats among {finding.calls:,} calls. One of them:"
            if finding.repeats > 1
            else None,
            *_call("earlier", finding.earlier),
            *_call("later", finding.later),
        ]
        print_lines(f"  {line}" for line in (*lines, finding.advice) if line)
    if uncovered:
        say()
        say(f"Not covered by the policy: {', '.join(uncovered)}")


def _call(side: str, call: "CallEvidence") -> Iterator[str]:
    attempt = f"attempt {call.attempt}, " if call.attempt else ""
    yield f"{side:<8} {attempt}{call.started_at}, trace {call.trace_id}, span {call.span_id}"
    fields = ", ".join(f"{name}={value or 'missing'}" for name, value in call.identity.items())
    said = call.error or call.result
    yield f"{'':<8} {fields}; {call.outcome}{f': {said}' if said else ''}"


def _failures(failures: list["Step"]) -> None:
    for failure in failures[:_MOST_SHOWN]:
        say(f"Span {failure.id}: {label(failure)}", "red")
    _rest(len(failures))


def _unread(spans: int) -> None:
    if spans:
        say(
            f"Not understood: {counted(spans, 'span')}. `tiebreak spans TRACE --unread` lists them."
        )


def _rest(total: int) -> None:
    if total > _MOST_SHOWN:
        say(f"{total - _MOST_SHOWN:,} more are in --json.", "dim")
