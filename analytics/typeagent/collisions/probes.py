"""Probe verdicts, recomputed from each phrase's ranked rows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from analytics.stats.rates import Rate, rate
from analytics.typeagent.collisions.names import ActionName, bare_name
from formats.result import Result
from formats.typeagent.scans import ProbeRow

DELTA = 0.05

Verdict = Literal["CLEAN", "TIGHT", "MISROUTE", "ERROR"]

NEEDS_PHRASES = "phrases that were probed without an error"


@dataclass(frozen=True)
class Rule:
    delta: float = DELTA
    lenient: bool = False  # either action name may also be a prefix of the other

    def verdict(self, phrase: ProbeRow) -> Verdict:
        if phrase.error:
            return "ERROR"
        if not self._top_is_expected(phrase):
            return "MISROUTE"
        return "TIGHT" if margin_of(phrase) < self.delta else "CLEAN"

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


def phrase_key(phrase: ProbeRow) -> tuple[str, str, str]:
    """The same in any run of one corpus."""
    return phrase.schema_name, bare_name(phrase.action_name), phrase.phrase_text


def top_of(phrase: ProbeRow) -> ActionName | None:
    return (phrase.rows[0].schema_name, phrase.rows[0].action_name) if phrase.rows else None


def margin_of(phrase: ProbeRow) -> float:
    """How far the top row leads. Unknown counts as too close, whatever the delta."""
    margin = phrase.rows[0].delta_to_next if phrase.rows else None
    return float("-inf") if margin is None else margin


def count(verdicts: Iterable[Verdict]) -> Counts:
    n = Counter(verdicts)
    return Counts(
        clean=n["CLEAN"],
        tight=n["TIGHT"],
        misroute=n["MISROUTE"],
        error=n["ERROR"],
        total=n.total(),
        misroute_rate=rate(n["MISROUTE"], n.total() - n["ERROR"], NEEDS_PHRASES),
    )
