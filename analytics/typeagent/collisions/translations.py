"""What the language model picked for a phrase, beside what the ranker did."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from analytics.figures.events import Action
from analytics.typeagent.collisions.names import as_action, bare_name
from analytics.typeagent.collisions.probes import Verdict, phrase_key
from analytics.typeagent.collisions.stored import ScanInfo, TranslationRun
from formats.result import Result
from formats.typeagent.scans import ProbeRow, TranslationRow

Comparison = Literal["confirmed", "rescued", "new-failure", "both-right", "undecided"]

# By whether the ranker misrouted, and the language model's outcome
_COMPARISONS: dict[tuple[bool, str], Comparison] = {
    (True, "MISROUTE"): "confirmed",
    (True, "CLEAN"): "rescued",
    (False, "MISROUTE"): "new-failure",
    (False, "CLEAN"): "both-right",
}


class Translation(Result):
    outcome: str = Field(description="CLEAN, MISROUTE, CLARIFY, INVALID or ERROR")
    picked: Action | None
    comparison: Comparison


class TranslationSummary(Result):
    run: ScanInfo
    shared: int = Field(description="The probe run's phrases that were also translated")
    confirmed: int = Field(description="Both were wrong")
    rescued: int = Field(description="The ranker was wrong, and the language model right")
    new_failures: int = Field(description="The ranker was right, and the language model wrong")
    both_right: int
    undecided: int = Field(description="The language model asked back, or either one failed")


class Translations:
    def __init__(self, run: TranslationRun) -> None:
        self._run = run
        # A phrase that several models translated counts by its worst outcome, which sorts last.
        rows = sorted(run.rows, key=lambda row: (row.outcome == "MISROUTE", row.outcome != "CLEAN"))
        self._rows = {_key(row): row for row in rows}

    def cover_any(self, phrases: Iterable[ProbeRow]) -> bool:
        return any(phrase_key(each) in self._rows for each in phrases)

    def of(self, phrase: ProbeRow, verdict: Verdict) -> Translation | None:
        if (row := self._rows.get(phrase_key(phrase))) is None:
            return None
        comparison = _COMPARISONS.get((verdict == "MISROUTE", row.outcome), "undecided")
        schema, action = row.chosen_schema, row.chosen_action
        return Translation(
            outcome=row.outcome,
            picked=as_action((schema, action)) if schema and action else None,
            comparison="undecided" if verdict == "ERROR" else comparison,
        )

    def summarize(self, translations: Iterable[Translation | None]) -> TranslationSummary:
        counts = Counter(each.comparison for each in translations if each)
        return TranslationSummary(
            run=self._run.info(),
            shared=counts.total(),
            confirmed=counts["confirmed"],
            rescued=counts["rescued"],
            new_failures=counts["new-failure"],
            both_right=counts["both-right"],
            undecided=counts["undecided"],
        )


def _key(row: TranslationRow) -> tuple[str, str, str]:
    return row.expected_schema, bare_name(row.expected_action), row.phrase_text
