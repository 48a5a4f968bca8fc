"""The retry table: each call of a side-effecting tool against the earlier ones, in one pass."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from analytics.traces import calls
from analytics.traces.calls import ToolCall
from formats.result import Result
from formats.traces.policy import Policy, ToolPolicy
from formats.traces.spans import Kind, Span

Verdict = Literal["HIGH", "MEDIUM", "SAFE"]
VERDICTS: tuple[Verdict, ...] = ("HIGH", "MEDIUM", "SAFE")  # the worst first


class Rule(NamedTuple):
    verdict: Verdict
    code: str
    message: str
    advice: str | None = None


ALREADY_PROCESSED = Rule(
    "SAFE", "ALREADY_PROCESSED", "The later call answered that it was already processed."
)
CANNOT_CORRELATE = Rule(
    "MEDIUM",
    "CANNOT_CORRELATE",
    "Cannot correlate the two calls: an identity field is missing or masked.",
    "Capture the tool's arguments by name, and check by hand whether these were one operation.",
)
DIFFERENT_OPERATION = Rule(
    "SAFE", "DIFFERENT_OPERATION", "No earlier call has the same identity fields."
)
NOT_COMMITTED = Rule("SAFE", "NOT_COMMITTED", "The earlier call said that it did not commit.")
POSSIBLE_DUPLICATE = Rule(
    "HIGH",
    "POSSIBLE_DUPLICATE_SIDE_EFFECT",
    "A possible duplicate side effect: the same operation was called again, and nothing says "
    "that the earlier call did not commit.",
    "Reconcile with the system that the tool writes to, and enforce idempotency there.",
)


class CallEvidence(ToolCall):
    attempt: int | None  # from 1; null in a scan of stored traces
    fingerprint: str | None
    identity: dict[str, str | None]  # each field's value as JSON; null where it is missing


class Finding(Result):
    verdict: Verdict
    code: str
    tool: str
    message: str
    advice: str | None
    earlier: CallEvidence
    later: CallEvidence


class Write:
    """A call of a side-effecting tool."""

    def __init__(self, span: Span, attempt: int | None, name: str, tool: ToolPolicy) -> None:
        self.span, self.attempt, self.name, self.tool = span, attempt, name, tool
        self.identity = calls.identity(span, tool)
        self.fingerprint = calls.fingerprint(name, self.identity)
        self.outcome = calls.outcome(span, tool)

    def evidence(self) -> CallEvidence:
        return CallEvidence(
            **vars(calls.describe(self.span, self.outcome)),
            attempt=self.attempt,
            fingerprint=self.fingerprint,
            identity={name: calls.excerpt(value) for name, value in self.identity.items()},
        )


class Repeat(NamedTuple):
    rule: Rule
    earlier: Write
    later: Write

    def finding(self) -> Finding:
        return Finding(
            **self.rule._asdict(),
            tool=self.later.name,
            earlier=self.earlier.evidence(),
            later=self.later.evidence(),
        )


def judge(earlier: Write, later: Write) -> Rule:
    """The first row that fits decides."""
    if later.outcome == "already-processed":
        return ALREADY_PROCESSED
    if earlier.fingerprint is None or later.fingerprint is None:
        return CANNOT_CORRELATE
    if earlier.fingerprint != later.fingerprint:
        return DIFFERENT_OPERATION
    if earlier.outcome == "not-committed":
        return NOT_COMMITTED
    return POSSIBLE_DUPLICATE


@dataclass
class _History:
    """Of one tool. Only the latest call of each sort can be a later call's worst match."""

    latest: Write | None = None
    by_fingerprint: dict[str | None, Write] = field(default_factory=dict)
    maybe_committed: dict[str | None, Write] = field(default_factory=dict)

    def rivals(self, later: Write) -> Iterator[Write]:
        """The most telling first."""
        same = later.fingerprint
        sorts = (self.maybe_committed.get(same), *map(self.by_fingerprint.get, (same, None)))
        return filter(None, (*sorts, self.latest))

    def add(self, write: Write) -> None:
        self.latest = self.by_fingerprint[write.fingerprint] = write
        if write.outcome != "not-committed":
            self.maybe_committed[write.fingerprint] = write


def writes(spans: Iterable[Span], policy: Policy, attempt: int | None = None) -> Iterator[Write]:
    for span in spans:
        name = policy.canonical_name(span.name) if span.kind is Kind.TOOL else None
        if name is not None and policy.tools[name].side_effect:
            yield Write(span, attempt, name, policy.tools[name])


def repeats(in_order: Iterable[Write], within_ns: int | None = None) -> Iterator[Repeat]:
    """For each call that follows another of its tool, the worst comparison."""
    histories: dict[str, _History] = {}
    for later in in_order:
        history = histories.setdefault(later.name, _History())
        compared = [
            Repeat(judge(earlier, later), earlier, later)
            for earlier in history.rivals(later)
            if within_ns is None or later.span.start - earlier.span.start <= within_ns
        ]
        if compared:
            yield min(compared, key=severity)
        history.add(later)


def severity(repeat: Repeat) -> int:
    return VERDICTS.index(repeat.rule.verdict)
