"""The words and order that the Markdown and the HTML share."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from analytics.changes.wording import noise_text, points
from analytics.health.results import HealthWarning, all_warnings
from analytics.metrics.catalog import COLLISION_RATE
from analytics.verdicts.results import JudgedCriterion, Verdict
from formats.text_format import counted, listed
from queries.figures import UNKNOWN, percent
from queries.report.model import Change, NewPair, Report, WeeklyMove
from queries.verdict_text import in_words, main_rate

_URGENCY = ("abort", "promote", "hold", "no-data")
_SCAN_SAYS = {
    "both": "found",
    "runtime-only": "missed",
    "not-scanned": "not scanned",
    "not-applicable": "does not apply",
}


@dataclass(frozen=True)
class View:
    report: Report
    notice: str | None  # that the whole installation shows, such as the demo's

    @property
    def dates(self) -> str:
        first, last = self.report.days[0], self.report.days[-1]
        month = "" if first.month == last.month else f" {first:%B}"
        return f"{first.day}{month} to {last.day} {last:%B %Y}"

    def when(self, moment: datetime) -> str:
        return f"{moment.astimezone(ZoneInfo(self.report.time_zone)):%Y-%m-%d %H:%M %Z}"

    @property
    def notices(self) -> Iterator[str]:
        report = self.report
        if self.notice:
            yield self.notice
        if not report.complete:
            yield f"In progress: the week had not ended on {self.when(report.written_at)}."
        if report.revised_at:
            yield (
                f"Revised on {self.when(report.revised_at)} (revision {report.revision}), because "
                f"its evidence changed. It was first written on {self.when(report.written_at)}."
            )

    @property
    def judged(self) -> list[Verdict]:
        """Those with a verdict, the most urgent first."""
        found = [each for each in self.report.verdicts if each.verdict != "no-data"]
        return sorted(found, key=lambda each: (each.is_done, _URGENCY.index(each.verdict)))

    @property
    def to_act_on(self) -> list[Verdict]:
        return [each for each in self.judged if each.verdict != "hold" and not each.is_done]

    @property
    def on_hold(self) -> list[Verdict]:
        return [each for each in self.judged if each.verdict == "hold" and not each.is_done]

    @property
    def closed(self) -> list[Verdict]:
        return [each for each in self.judged if each.is_done]

    def grounds(self, verdict: Verdict) -> list[JudgedCriterion]:
        """The criteria that made it an abort or a promote, and those that were waived."""
        role = "abort" if verdict.verdict == "abort" else "success"
        criteria = verdict.criteria
        return [
            each for each in criteria if each.waived or (each.role, each.state) == (role, "met")
        ]

    def dates_of(self, verdict: Verdict) -> str:
        card = verdict.card
        dates = {"Started": card.started or verdict.run_started_at, "Ended": card.ended}
        return " ".join(f"{name} {self.when(time)}." for name, time in dates.items() if time)

    def novelty(self, verdict: Verdict) -> str | None:
        before = next(c.verdict_before for c in self.report.changes if c.experiment == verdict.id)
        if before == verdict.verdict:
            return None
        return "new this week" if before == "no-data" else f"was {before} last week"

    @property
    def alerts(self) -> dict[str, str]:
        """What else a reader of the first screen should know, by section."""
        writes = self.report.repeated_writes
        counts = {
            "writes": (writes.high + writes.medium if writes else 0, "possible repeated write"),
            "pairs": (self.report.new_pair_count, "new colliding pair"),
            "health": (len(self.warnings), "data-health warning"),
        }
        return {section: counted(*count) for section, count in counts.items() if count[0]}

    @property
    def moves(self) -> list[WeeklyMove]:
        """Each that is more than noise, and each planned experiment's main rate."""
        main = {(each.id, each.main_metric or COLLISION_RATE.name) for each in self.report.verdicts}
        compared = [each for each in self.report.moves or () if each.difference is not None]
        return [
            each for each in compared if each.is_clear or (each.experiment, each.metric) in main
        ]

    @property
    def about_moves(self) -> str:
        moves = self.report.moves or []
        compared = [each for each in moves if each.difference is not None]
        lone = sorted({each.experiment for each in moves} - {each.experiment for each in compared})
        others = len(compared) - len(self.moves)
        sentences = (
            others and f"{counted(others, 'more rate')} showed no clear move.",
            lone and f"{listed(lone)} had a sample in only one of the weeks.",
            compared and "`tiebreak changes` splits a move by tester, pair and phrase.",
        )
        said = " ".join(str(each) for each in sentences if each)
        return said or "Neither week has a sample of any rate."

    def points(self, move: WeeklyMove) -> str:
        return points(move.difference or 0)

    def noise(self, move: WeeklyMove) -> str:
        return noise_text(move)

    def most_from(self, move: WeeklyMove) -> str:
        """Nobody is named for noise."""
        tester, pair = move.leading_tester, move.leading_pair
        if not (move.is_clear and tester and pair):
            return ""
        return (
            f"{tester.tester} ({points(tester.contribution)}); "
            f"{pair.pair} ({points(pair.contribution)})"
        )

    @property
    def change_headings(self) -> list[str]:
        """A report that has no weekly moves keeps the cumulative rate that it was written with."""
        rate = ["Main rate, whole run"] if self.report.moves is None else []
        return ["Experiment", "Verdict", *rate, "Requests in the week", "Events in the week"]

    @property
    def changes(self) -> Iterator[tuple[str, ...]]:
        verdicts = {each.id: each for each in self.report.verdicts}
        for change in self.report.changes:
            verdict = verdicts.get(change.experiment)
            moved = verdict and verdict.verdict != change.verdict_before
            counts = (change.requests_before, change.requests, change.events_before, change.events)
            if moved or any(counts):
                yield (
                    change.experiment,
                    *_verdict_change(change, verdict)[: 2 if self.report.moves is None else 1],
                    _arrow(*(f"{count:,}" for count in counts[:2])),
                    _arrow(*(f"{count:,}" for count in counts[2:])),
                )

    def scan_says(self, pair: NewPair) -> str:
        return _SCAN_SAYS[pair.status] + (f", tier {pair.tier}" if pair.tier else "")

    @property
    def warnings(self) -> list[HealthWarning]:
        return all_warnings((each.health for each in self.report.verdicts), self.report.health)


def _verdict_change(change: Change, verdict: Verdict | None) -> tuple[str, str]:
    if verdict is None or change.rate_before is None:
        return "not in the plan", UNKNOWN
    main = main_rate(verdict)
    values = (change.rate_before.value, main.rate.value)
    known = [percent(value) for value in values if value is not None]
    rate = f"{main.name} {_arrow(known[0], percent(values[1]))}" if known else UNKNOWN
    return _arrow(in_words(str(change.verdict_before)), in_words(verdict.verdict)), rate


def _arrow(before: str, after: str) -> str:
    return after if before == after else f"{before} \N{RIGHTWARDS ARROW} {after}"
