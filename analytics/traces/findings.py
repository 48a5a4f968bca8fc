"""Repeats that say the same thing are one finding: of an operation, or of a tool and a cause."""

from collections.abc import Iterable

from analytics.traces import calls
from analytics.traces.repeats import Repeat, Verdict, Write
from formats.cleaning import clean_text
from formats.result import Result
from formats.times import to_iso
from formats.traces.spans import clock_order

_CALLS_LISTED = 20


class CallEvidence(calls.ToolCall):
    attempt: int | None  # from 1; null in a scan of stored traces
    fingerprint: str | None
    identity: dict[str, str | None]  # each field's value as JSON; null where it is missing


class CallPlace(Result):
    trace_id: str
    span_id: str
    started_at: str


class Finding(Result):
    verdict: Verdict
    code: str
    tool: str
    message: str
    advice: str | None
    # One of its repeats stands for the others.
    earlier: CallEvidence
    later: CallEvidence
    repeats: int
    calls: int
    traces: int
    places: list[CallPlace]  # of its first 20 calls, in clock order


def alike(repeats: Iterable[Repeat]) -> list[list[Repeat]]:
    """In the order of each group's first repeat."""
    groups: dict[tuple[str, str, str | None], list[Repeat]] = {}
    for repeat in repeats:
        rule, _, later = repeat
        operation = later.operation if rule.verdict == "HIGH" else None
        groups.setdefault((rule.message, later.name, operation), []).append(repeat)
    return list(groups.values())


def finding(repeats: list[Repeat]) -> Finding:
    rule, earlier, later = repeats[0]
    spans = (write.span for repeat in repeats for write in (repeat.earlier, repeat.later))
    distinct = sorted({(s.trace_id, s.span_id): s for s in spans}.values(), key=clock_order)
    return Finding(
        **rule._asdict(),
        tool=later.name if later.covered else later.span.name,
        earlier=_evidence(earlier),
        later=_evidence(later),
        repeats=len(repeats),
        calls=len(distinct),
        traces=len({call.trace_id for call in distinct}),
        places=[
            CallPlace(trace_id=c.trace_id, span_id=c.span_id, started_at=to_iso(c.start // 10**6))
            for c in distinct[:_CALLS_LISTED]
        ],
    )


def _evidence(write: Write) -> CallEvidence:
    return CallEvidence(
        **vars(calls.describe(write.span, write.outcome)),
        attempt=write.attempt,
        fingerprint=write.fingerprint,
        identity={clean_text(name): calls.excerpt(value) for name, value in write.identity.items()},
    )
