"""A probe run's misroutes, sorted into the kinds that need different fixes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from analytics.plan.model import Plan
from analytics.typeagent.collisions.names import ActionName, agent_of, bare_name
from analytics.typeagent.collisions.probes import top_of
from analytics.typeagent.collisions.scans import is_deliberate, ordered
from formats.result import Result
from formats.routing import full_name
from formats.typeagent.scans import ProbeRow

PatternKind = Literal[
    "cross-agent-hub", "sibling-hub", "both-ways", "deliberate", "name-prefix", "other"
]

_ADVICE: dict[PatternKind, tuple[str, str]] = {
    "cross-agent-hub": (
        "An action absorbs other agents' phrases",
        "Narrow its description, and say there what it is not for.",
    ),
    "sibling-hub": (
        "An action absorbs its siblings' phrases",
        "Say in each description what sets it apart, or merge the actions. "
        "A priority order cannot help within one agent.",
    ),
    "both-ways": (
        "Two agents are confused both ways",
        "They overlap, so rewording seldom helps. Set a priority order, or ask the user.",
    ),
    "deliberate": (
        "Deliberate pairs",
        "Nothing to fix: one is the test agent, or the plan lists them in deliberate_pairs.",
    ),
    "name-prefix": (
        "Names that differ only by a prefix",
        "Often one action under two names. Name its type after it, or else rename one of the two.",
    ),
    "other": (
        "No pattern",
        "Single slips. Add the wording to the expected action's description if people use it.",
    ),
}
# A few phrases going back do not make two agents alike, where many more go forth.
_MOST_LOPSIDED = 4
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


class Placement(NamedTuple):
    kind: PatternKind
    group: str


class PatternGroup(Result):
    name: str = Field(description="The action that absorbs, or the two that are confused")
    pattern: PatternKind
    misroutes: int
    phrases: list[str]


class Pattern(Result):
    kind: PatternKind
    title: str
    remedy: str
    misroutes: int
    groups: list[PatternGroup] = Field(description="The most misroutes first")


def place_misroutes(misroutes: Sequence[ProbeRow], plan: Plan) -> list[Placement]:
    """Each in exactly one group."""
    edges = [((row.schema_name, row.action_name), top_of(row)) for row in misroutes]
    plain = [_by_its_names(meant, top, plan) for meant, top in edges]
    across = _AcrossAgents(
        [(meant, top) for (meant, top), own in zip(edges, plain, strict=True) if top and not own]
    )
    return [
        own or (across.place(meant, top) if top else Placement("other", "no action was ranked"))
        for (meant, top), own in zip(edges, plain, strict=True)
    ]


def patterns_of(misroutes: Sequence[ProbeRow], placements: Sequence[Placement]) -> list[Pattern]:
    """Those that have misroutes."""
    phrases = defaultdict(list)
    for row, placement in zip(misroutes, placements, strict=True):
        phrases[placement].append(row.phrase_text)
    groups = defaultdict(list)
    for (kind, name), own in sorted(phrases.items(), key=lambda each: (-len(each[1]), each[0])):
        groups[kind].append(PatternGroup(name=name, pattern=kind, misroutes=len(own), phrases=own))
    return [
        Pattern(
            kind=kind,
            title=title,
            remedy=remedy,
            misroutes=sum(each.misroutes for each in groups[kind]),
            groups=groups[kind],
        )
        for kind, (title, remedy) in _ADVICE.items()
        if kind in groups
    ]


def _by_its_names(meant: ActionName, top: ActionName | None, plan: Plan) -> Placement | None:
    """Where the other misroutes have no bearing."""
    if top is None:
        return None
    if meant[0] == top[0] and _one_extends_the_other(meant[1], top[1]):
        return Placement("name-prefix", f"{full_name(*meant)} and {top[1]}")
    if is_deliberate((meant[0], top[0]), plan):
        return Placement("deliberate", " and ".join(ordered(meant[0], top[0])))
    return Placement("sibling-hub", full_name(*top)) if _agent(meant) == _agent(top) else None


def _one_extends_the_other(a: str, b: str) -> bool:
    """`Maximize` and `MaximizeWindow`, or `revive` and `VampireRevive`; not `mute` and `unmute`."""
    short, long = sorted((a, b), key=lambda name: len(bare_name(name)))
    endings = (long[word.start() :] for word in _WORDS.finditer(long))
    return bare_name(long).startswith(bare_name(short)) or bare_name(short) in map(
        bare_name, endings
    )


class _AcrossAgents:
    def __init__(self, edges: Sequence[tuple[ActionName, ActionName]]) -> None:
        self._flows = Counter((_agent(meant), _agent(top)) for meant, top in edges)
        self._taken: defaultdict[ActionName, Counter[str]] = defaultdict(Counter)
        for meant, top in edges:
            self._taken[top][_agent(meant)] += 1

    def place(self, meant: ActionName, top: ActionName) -> Placement:
        a, b = ordered(_agent(meant), _agent(top))
        fewer, more = sorted((self._flows[a, b], self._flows[b, a]))
        if len(self._taken[top]) == 1 and fewer * _MOST_LOPSIDED >= more:
            return Placement("both-ways", f"{a} and {b}")
        if self._taken[top].total() > 1:
            return Placement("cross-agent-hub", full_name(*top))
        return Placement("other", f"{full_name(*meant)} to {full_name(*top)}")


def _agent(action: ActionName) -> str:
    return agent_of(action[0])
