"""Findings that say the same thing, as one: an operation and its repeats, or a tool and a cause."""

from collections.abc import Iterable

from analytics.traces.repeats import Finding, Repeat
from formats.result import Result
from formats.times import to_iso
from formats.traces.spans import clock_order

_CALLS_LISTED = 20


class CallPlace(Result):
    trace_id: str
    span_id: str
    started_at: str


class FindingGroup(Finding):
    """Its first finding stands for the others."""

    findings: int
    calls: int
    traces: int
    places: list[CallPlace]  # of its first 20 calls, in clock order


def alike(repeats: Iterable[Repeat]) -> list[list[Repeat]]:
    """In the order of each group's first repeat."""
    groups: dict[tuple[str, str, str | None], list[Repeat]] = {}
    for repeat in repeats:
        rule, _, later = repeat
        operation = later.fingerprint if rule.verdict == "HIGH" else None
        groups.setdefault((rule.code, later.name, operation), []).append(repeat)
    return list(groups.values())


def as_group(repeats: list[Repeat]) -> FindingGroup:
    spans = (write.span for repeat in repeats for write in (repeat.earlier, repeat.later))
    calls = sorted({(s.trace_id, s.span_id): s for s in spans}.values(), key=clock_order)
    return FindingGroup(
        **vars(repeats[0].finding()),
        findings=len(repeats),
        calls=len(calls),
        traces=len({call.trace_id for call in calls}),
        places=[
            CallPlace(trace_id=c.trace_id, span_id=c.span_id, started_at=to_iso(c.start // 10**6))
            for c in calls[:_CALLS_LISTED]
        ],
    )
