"""Probe verdicts, recomputed from each phrase's ranked rows."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from analytics.collisions.names import ActionName, as_action
from analytics.collisions.stored import ProbeRun, ScanInfo
from analytics.figures.events import Action
from analytics.stats.rates import Rate, rate
from formats.result import Result
from formats.typeagent.scans import ProbeRow

DELTA = 0.05
SWEPT_DELTAS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2)

Verdict = Literal["CLEAN", "TIGHT", "MISROUTE", "ERROR"]
Judged = list[tuple[ProbeRow, Verdict]]

_SAMPLES = 3
_NEEDS_PHRASES = "phrases that were probed without an error"


@dataclass(frozen=True)
class Rule:
    delta: float = DELTA
    lenient: bool = False  # either action name may also be a prefix of the other

    def verdict(self, phrase: ProbeRow) -> Verdict:
        if phrase.error:
            return "ERROR"
        if not self._top_is_expected(phrase):
            return "MISROUTE"
        return "TIGHT" if _margin(phrase) < self.delta else "CLEAN"

    def _top_is_expected(self, phrase: ProbeRow) -> bool:
        if not phrase.rows or phrase.rows[0].schema_name != phrase.schema_name:
            return False
        top, expected = bare_name(phrase.rows[0].action_name), bare_name(phrase.action_name)
        prefix = top.startswith(expected) or expected.startswith(top)
        return top == expected or (self.lenient and prefix)


class Counts(Result):
    clean: int
    tight: int
    misroute: int
    error: int
    total: int
    misroute_rate: Rate = Field(description="Of the phrases without an error")


class ProbeGroup(Counts):
    name: str


class Absorber(Result):
    action: Action
    phrases: int = Field(description="Meant for other actions, and this one came top")
    taken_from: list[Action] = Field(description="The most phrases first")
    samples: list[str]


class SweepStep(Result):
    delta: float
    flagged: Rate = Field(description="Phrases whose top two rows are closer than delta")
    caught: Rate = Field(description="Misroutes that are flagged")
    needless: int = Field(description="Flagged, although the top row was right")


class Probes(Result):
    run: ScanInfo
    corpus: str | None
    delta: float
    lenient: bool
    counts: Counts
    by_style: list[ProbeGroup] = Field(description="A phrase counts once for each of its sources")
    by_model: list[ProbeGroup]
    by_action: list[ProbeGroup] = Field(description="By expected action, the most misroutes first")
    absorbers: list[Absorber]
    sweep: list[SweepStep]


def bare_name(action: str) -> str:
    """The ranker gives type names, such as `ShuffleAction` for `shuffle`."""
    return action.lower().removesuffix("action")


def top_of(phrase: ProbeRow) -> ActionName | None:
    return (phrase.rows[0].schema_name, phrase.rows[0].action_name) if phrase.rows else None


def _margin(phrase: ProbeRow) -> float:
    """How far the top row leads. Unknown counts as too close, whatever the delta."""
    margin = phrase.rows[0].delta_to_next if phrase.rows else None
    return float("-inf") if margin is None else margin


def analyze_probes(run: ProbeRun, rule: Rule) -> Probes:
    judged = [(phrase, rule.verdict(phrase)) for phrase in run.rows]
    return Probes(
        run=run.info(),
        corpus=run.head.corpus,
        delta=rule.delta,
        lenient=rule.lenient,
        counts=count(verdict for _, verdict in judged),
        by_style=_groups(judged, lambda row: [each.style for each in row.phrase_sources or ()]),
        by_model=_groups(judged, lambda row: [each.model for each in row.phrase_sources or ()]),
        by_action=_groups(judged, lambda row: [f"{row.schema_name}.{row.action_name}"]),
        absorbers=_absorbers(judged),
        sweep=_sweep(judged, sorted({*SWEPT_DELTAS, rule.delta})),
    )


def count(verdicts: Iterable[Verdict]) -> Counts:
    n = Counter(verdicts)
    return Counts(
        clean=n["CLEAN"],
        tight=n["TIGHT"],
        misroute=n["MISROUTE"],
        error=n["ERROR"],
        total=n.total(),
        misroute_rate=rate(n["MISROUTE"], n.total() - n["ERROR"], _NEEDS_PHRASES),
    )


def _groups(judged: Judged, names_of: Callable[[ProbeRow], list[str]]) -> list[ProbeGroup]:
    verdicts = defaultdict(list)
    for phrase, verdict in judged:
        for name in names_of(phrase):
            verdicts[name].append(verdict)
    groups = [ProbeGroup(name=name, **dict(count(own))) for name, own in verdicts.items()]
    return sorted(groups, key=lambda each: (-each.misroute, -each.tight, each.name))


def _absorbers(judged: Judged) -> list[Absorber]:
    taken = defaultdict(list)
    for phrase, verdict in judged:
        if verdict == "MISROUTE" and (top := top_of(phrase)):
            taken[top].append(phrase)
    absorbers = []
    for top in sorted(taken, key=lambda top: (-len(taken[top]), top)):
        losers = Counter((each.schema_name, each.action_name) for each in taken[top])
        absorbers.append(
            Absorber(
                action=as_action(top),
                phrases=len(taken[top]),
                taken_from=[as_action(name) for name, _ in losers.most_common()],
                samples=[each.phrase_text for each in taken[top][:_SAMPLES]],
            )
        )
    return absorbers


def _sweep(judged: Judged, deltas: Iterable[float]) -> list[SweepStep]:
    margins = sorted(_margin(phrase) for phrase, verdict in judged if verdict != "ERROR")
    misrouted = sorted(_margin(phrase) for phrase, verdict in judged if verdict == "MISROUTE")
    steps = []
    for delta in deltas:
        flagged, caught = bisect_left(margins, delta), bisect_left(misrouted, delta)
        steps.append(
            SweepStep(
                delta=delta,
                flagged=rate(flagged, len(margins), _NEEDS_PHRASES),
                caught=rate(caught, len(misrouted), "a misrouted phrase"),
                needless=flagged - caught,
            )
        )
    return steps
