"""A trace's spans, and what one of them holds, for a terminal."""

from typing import TYPE_CHECKING

from tiebreak.cli.output import print_lines, print_table, say

if TYPE_CHECKING:
    from analytics.traces.failures import Step
    from analytics.traces.outline import Line, SpanPage
    from analytics.traces.span_detail import Message, SpanDetail
    from analytics.traces.timeline import Call, Node

_DEEPEST = 12


def ms(duration: float) -> str:
    return f"{duration:,.1f} ms"


def label(item: "Line | Node | Call | Step") -> str:
    text = f"{item.kind} {item.name}"
    if resembles := getattr(item, "resembles", None):
        text += f" (not understood; looks like a {resembles} call)"
    return text if item.error is None else f"{text} (failed: {item.error or 'no message'})"


def span_page(page: "SpanPage") -> None:
    rows = [
        (
            *(line.id, ms(line.offset_ms), ms(line.duration_ms), line.total_tokens),
            "· " * min(line.depth, _DEEPEST) + label(line),
        )
        for line in page.spans
    ]
    if rows:
        print_table(["Span", ">Start", ">Time", ">Tokens", "What"], rows)
    say(f"{len(rows):,} of {page.total:,} spans. `tiebreak spans TRACE SPAN` opens one.", "dim")


def detail(span: "SpanDetail") -> None:
    say(f"{span.kind} {span.name}" + (f", in agent {span.agent}" if span.agent else ""), "bold")
    tokens = "" if span.total_tokens is None else f", {span.total_tokens:,} tokens"
    say(f"Began at +{ms(span.offset_ms)}, took {ms(span.duration_ms)}{tokens}")
    if span.utility_reason:
        say(f"Utility: {span.utility_reason}")
    if span.note:
        say(span.note, "yellow")
    if span.error is not None:
        _section("Failed", span.error or "No message was recorded.", "bold red")
    for message in span.messages:
        _message(message, message.role)
    for message in span.reply:
        _message(message, "reply")
    _section("Arguments", span.arguments)
    _section("Result", span.result)
    if span.kind not in ("model", "tool"):
        for name, value in span.attributes.items():
            _section(name, value)


def _message(message: "Message", heading: str) -> None:
    say()
    say(" ".join(filter(None, (heading, message.tool_name))), "bold")
    said = [
        message.reasoning and f"(reasoning) {message.reasoning}",
        message.text,
        message.error is not None and f"(failed) {message.error}",
        *(f"-> {call.name} {call.arguments or ''}" for call in message.tool_calls),
    ]
    _indented("\n".join(text for text in said if text))


def _section(heading: str, text: str | None, style: str = "bold") -> None:
    if text is not None:
        say()
        say(heading, style)
        _indented(text)


def _indented(text: str) -> None:
    """So that no line of a trace can pass for a heading."""
    print_lines(f"  {line}" for line in text.replace("\r\n", "\n").expandtabs().split("\n"))
