"""The retry table: each call of a side-effecting tool against the earlier ones, in one pass."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import Literal, NamedTuple

from analytics.traces import calls
from formats.traces.policy import Policy, ToolPolicy
from formats.traces.spans import Span
from formats.traces.tools import HANDOFF_TOOLS, STRUCTURED_ANSWER
from formats.traces.values import as_object, parsed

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
_COVER_IT = "Add the tool to the policy, or add its name to another tool's aliases."


class Write:
    """A call of a tool that has a side effect, or may have since the policy does not cover it."""

    def __init__(self, span: Span, attempt: int | None, policy: Policy) -> None:
        self.span, self.attempt = span, attempt
        known = policy.canonical_name(span.name)
        self.covered = known is not None
        self.name = known or policy.renamed_write(span.name) or span.name
        named = as_object(parsed(span.arguments))
        tool = policy.tools.get(self.name) or ToolPolicy(True, calls.guessed_identity(named))
        self.identity = calls.identity(span, tool)
        self.fingerprint = calls.fingerprint(self.name, self.identity)
        self.operation = calls.operation(self.name, self.identity)
        self.outcome = calls.outcome(span, tool)


class Repeat(NamedTuple):
    rule: Rule
    earlier: Write
    later: Write


def judge(earlier: Write, later: Write) -> Rule:
    """The first row that fits decides."""
    if later.outcome == "already-processed":
        return ALREADY_PROCESSED
    if earlier.operation is None or later.operation is None:
        return CANNOT_CORRELATE
    if earlier.operation != later.operation:
        return DIFFERENT_OPERATION
    if earlier.outcome == "not-committed":
        return NOT_COMMITTED
    return POSSIBLE_DUPLICATE


@dataclass
class _History:
    """Of one tool. Only the latest call of each sort can be a later call's worst match."""

    latest: Write | None = None
    by_operation: dict[str | None, Write] = field(default_factory=dict)
    maybe_committed: dict[str | None, Write] = field(default_factory=dict)

    def rivals(self, later: Write) -> Iterator[Write]:
        """The most telling first."""
        same = later.operation
        sorts = (self.maybe_committed.get(same), *map(self.by_operation.get, (same, None)))
        return filter(None, (*sorts, self.latest))

    def add(self, write: Write) -> None:
        self.latest = self.by_operation[write.operation] = write
        if write.outcome != "not-committed":
            self.maybe_committed[write.operation] = write


@dataclass
class _StandIns:
    """A retry may do a write's work with a tool that the policy does not cover, or the reverse."""

    first: dict[tuple[str, bool], Write] = field(default_factory=dict)

    def add(self, later: Write) -> Repeat | None:
        """Within one attempt, tools that share their arguments are only steps of one job."""
        if later.attempt is None or not (arguments := calls.all_arguments(later.span)):
            return None
        if later.outcome != "not-committed":
            self.first.setdefault((arguments, later.covered), later)
        earlier = self.first.get((arguments, not later.covered))
        if not earlier or earlier.attempt == later.attempt or later.outcome == "already-processed":
            return None
        write, other = (later, earlier) if later.covered else (earlier, later)
        message = (
            f"The policy does not cover {other.span.name}, which was given the same arguments as "
            f"{write.name} in another attempt, and may have done the same."
        )
        return Repeat(Rule("MEDIUM", "NOT_COVERED", message, _COVER_IT), earlier, later)


def writes(spans: Iterable[Span], policy: Policy, attempt: int | None = None) -> Iterator[Write]:
    return (Write(span, attempt, policy) for span in spans if may_write(span.name, policy))


def may_write(name: str, policy: Policy) -> bool:
    """Only the policy can say that a tool is read-only. A hand-off is no work of its own."""
    if tool := policy.tool(name):
        return tool.side_effect
    return name not in (STRUCTURED_ANSWER, *HANDOFF_TOOLS)


def repeats(
    in_order: Iterable[Write], policy: Policy, within_ns: int | None = None
) -> Iterator[Repeat]:
    """For each call that follows another of its tool, the worst comparison."""
    histories: dict[tuple[str, bool], _History] = defaultdict(_History)
    not_covered = cache(partial(_not_covered, policy))
    stand_ins = _StandIns()
    for later in in_order:
        compared = []
        rivals = (histories[later.name, covered].rivals(later) for covered in (True, False))
        for earlier in chain.from_iterable(rivals):
            if within_ns is not None and later.span.start - earlier.span.start > within_ns:
                continue
            rule = judge(earlier, later)
            if earlier.covered and later.covered:
                compared.append(Repeat(rule, earlier, later))
            elif rule.verdict != "SAFE":
                name = (earlier if later.covered else later).span.name
                compared.append(Repeat(not_covered(name), earlier, later))
        if repeat := stand_ins.add(later):
            compared.append(repeat)
        if compared:
            yield min(compared, key=severity)
        histories[later.name, later.covered].add(later)


def _not_covered(policy: Policy, name: str) -> Rule:
    nearest = policy.renamed_write(name) or policy.nearest(name)
    return Rule(
        "MEDIUM",
        "NOT_COVERED",
        f"The policy does not cover {name}, which may have been called again for the same "
        f"operation. The nearest name that it covers is {nearest}.",
        _COVER_IT,
    )


def severity(repeat: Repeat) -> int:
    return VERDICTS.index(repeat.rule.verdict)
