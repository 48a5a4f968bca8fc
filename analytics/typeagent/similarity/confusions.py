"""The pairs of a scan's actions that were really confused, from whatever evidence there is."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import Field

from analytics.typeagent.similarity.scores import Pair, Scores, loose_name
from formats.result import Result

Source = Literal["runtime", "probe", "language_model", "review"]

_SAMPLES = 3


class Confusion(NamedTuple):
    source: Source
    a: str  # a full name
    b: str
    times: int = 1
    samples: tuple[str, ...] = ()
    point: str | None = None  # of collision events
    misrouted: bool = False  # one of the two was picked, and rated the wrong action


class Evidence(NamedTuple):
    """What one file, or the events, or the labels, have to say."""

    name: str
    confusions: list[Confusion]
    probed: frozenset[str] = frozenset()  # actions whose own phrases were tried
    cleared: tuple[tuple[str, str], ...] = ()  # pairs that are said not to be confused


class LeftOut(Result):
    """Confused pairs that the scan cannot score."""

    not_scanned: int = Field(description="The scan lacks one of the two actions")
    within_schema: int = Field(description="Both are of one schema, which needs the cache")


@dataclass
class Seen:
    times: Counter[Source] = field(default_factory=Counter)
    samples: list[str] = field(default_factory=list)
    collisions: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # a, b and point
    misrouted: int = 0


class Confusions:
    def __init__(self, scores: Scores, evidence: Iterable[Evidence]) -> None:
        self._scores = scores
        self.pairs: dict[Pair, Seen] = {}
        self.sources: list[str] = []
        self._probed: set[int | None] = set()
        self._cleared: set[Pair | None] = set()
        self._not_scanned: set[frozenset[tuple[str, str]]] = set()
        self._siblings: set[Pair] = set()
        for each in evidence:
            if each.confusions or each.probed or each.cleared:
                self._add(each)

    @property
    def left_out(self) -> LeftOut:
        return LeftOut(not_scanned=len(self._not_scanned), within_schema=len(self._siblings))

    def tested(self, pair: Pair) -> bool:
        """Whether a confusion had its chance to show. Either action can take the other's phrase."""
        return pair in self.pairs or pair in self._cleared or self._probed.issuperset(pair)

    def _add(self, evidence: Evidence) -> None:
        self.sources.append(evidence.name)
        self._probed |= set(map(self._scores.position, evidence.probed))
        self._cleared |= {self._pair(*each) for each in evidence.cleared}
        times: defaultdict[Pair, Counter[Source]] = defaultdict(Counter)
        for each in evidence.confusions:
            if pair := self._scorable(each):
                times[pair][each.source] += each.times
                seen = self.pairs.setdefault(pair, Seen())
                seen.samples = list(dict.fromkeys([*seen.samples, *each.samples]))[:_SAMPLES]
                if each.point is not None:
                    seen.collisions[each.a, each.b, each.point] += each.times
                    seen.misrouted += each.times * each.misrouted
        # Runs repeat one another's phrases, and neighbourhoods are made from runs: no sum is right.
        for pair, own in times.items():
            self.pairs[pair].times |= own

    def _scorable(self, confusion: Confusion) -> Pair | None:
        """Counts what it leaves out."""
        pair = self._pair(confusion.a, confusion.b)
        if pair is None:
            if len(names := frozenset(map(loose_name, (confusion.a, confusion.b)))) == 2:
                self._not_scanned.add(names)
        elif pair[0] != pair[1]:
            schemas = self._scores.schemas
            if self._scores.within_schema or schemas[pair[0]] != schemas[pair[1]]:
                return pair
            self._siblings.add(pair)
        return None

    def _pair(self, first: str, second: str) -> Pair | None:
        a, b = self._scores.position(first), self._scores.position(second)
        return None if a is None or b is None else (min(a, b), max(a, b))
