"""What a report shows: what to do, and then what moved, each experiment and what to look into."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from analytics.changes.wording import points
from formats.text_format import counted, listed
from queries.changes_document import MOVE_HEADINGS, move_cells
from queries.document.model import (
    Block,
    Document,
    Section,
    Sentence,
    Table,
    Text,
    aside,
    code,
    state,
    with_commands,
)
from queries.evidence_document import METHOD, in_full
from queries.figures import minute
from queries.health_document import merged, warning_items
from queries.report.model import Change, RepeatedWrites, Report, WeeklyMove
from queries.verdict_document import call_badge, in_words, listing, subject

_SCAN_SAYS = {
    "both": "found",
    "runtime-only": "missed",
    "not-scanned": "not scanned",
    "not-applicable": "does not apply",
}


def report_document(report: Report, notice: str | None = None) -> Document:
    """`notice` is one that the whole installation shows, such as the demo's."""
    blocks = [
        Sentence(period(report), "note"),
        *([Sentence(notice, "alert")] if notice else []),
        *to_decide(report),
        *what_moved(report),
        *experiments(report),
        *to_look_into(report, folds=True),
    ]
    return Document(title(report), blocks)


def title(report: Report) -> str:
    return f"Rollout report, {report.week}"


def period(report: Report) -> str:
    first, last = report.days[0], report.days[-1]
    month = "" if first.month == last.month else f" {first:%B}"
    dates = f"{first.day}{month} to {last.day} {last:%B %Y} ({report.time_zone})"
    return f"{dates}. Verdicts are as of the week's end."


def to_decide(report: Report) -> Iterator[Block]:
    zone = ZoneInfo(report.time_zone)
    written = minute(report.written_at, zone)
    yield Sentence(report.headline, "lead")
    if not report.complete:
        yield Sentence(f"In progress: the week had not ended on {written}.", "alert", "warn")
    if report.revised_at:
        revised = f"Revised on {minute(report.revised_at, zone)} (revision {report.revision})."
        yield Sentence(f"{revised} It was first written on {written}.", "alert", "warn")
    writes = report.repeated_writes
    counts = {
        "possible repeated write": writes.high + writes.medium if writes else 0,
        "new colliding pair": report.new_pair_count,
        "data health warning": len(merged(report.warnings)),
    }
    if found := [counted(count, noun) for noun, count in counts.items() if count]:
        yield Sentence(f"To look into: {listed(found)}.", "note")
    yield from listing(report.verdicts)


def what_moved(report: Report) -> Iterator[Block]:
    if report.moves:
        yield Section("What moved, against the week before", list(_moves(report)))
    verdicts = {verdict.id: verdict.verdict for verdict in report.verdicts}
    rows = [
        _traffic(change, verdicts.get(change.experiment))
        for change in report.changes
        if change.has_traffic or change.verdict_before != verdicts.get(change.experiment)
    ]
    headings = ["Experiment", "Verdict", ">Requests", ">Collisions"]
    if not any(change.events or change.events_before for change in report.changes):
        headings.pop()
    table = Table(headings, [row[: len(headings)] for row in rows])
    yield Section(
        "The week before, and this one",
        [table if rows else Sentence("Neither week had events or requests.")],
    )


def _moves(report: Report) -> Iterator[Block]:
    """Each that is more than noise, and each planned experiment's main rate."""
    main = {(verdict.id, verdict.main_metric) for verdict in report.verdicts}
    compared = [move for move in report.moves if move.difference is not None]
    shown = [
        move
        for move in compared
        if move.is_clear or ((move.experiment, move.metric) in main and move.after.hits)
    ]
    rows = [(f"{one.experiment} {one.title}", *move_cells(one), _most_from(one)) for one in shown]
    notes = []
    if others := len(compared) - len(shown):
        notes.append(f"{counted(others, 'other rate')} showed no clear move.")
    if lone := {one.experiment for one in report.moves} - {one.experiment for one in compared}:
        notes.append(f"{listed(sorted(lone))} had a sample in only one of the weeks.")
    if rows:
        yield Table(["Rate", *MOVE_HEADINGS, "Most from"], rows).without_empty_columns()
    yield Sentence(" ".join(notes), "note")


def _most_from(move: WeeklyMove) -> Text:
    """Nobody is named for noise."""
    tester, pair = move.leading_tester, move.leading_pair
    if not (move.is_clear and tester and pair):
        return None
    by_pair = aside(f"{pair.pair} ({points(pair.contribution)})")
    return f"{tester.tester} ({points(tester.contribution)})", by_pair


def _traffic(change: Change, call: str | None) -> tuple[Text, ...]:
    daily = " ".join(f"{count:,}" for count in change.daily_events)
    return (
        change.experiment,
        _arrow(in_words(str(change.verdict_before)), in_words(call)) if call else "Not in the plan",
        _arrow(f"{change.requests_before:,}", f"{change.requests:,}"),
        (
            _arrow(f"{change.events_before:,}", f"{change.events:,}"),
            aside(f"by day: {daily}") if change.events else None,
        ),
    )


def _arrow(before: str, after: str) -> str:
    return after if before == after else f"{before} \N{RIGHTWARDS ARROW} {after}"


def experiments(report: Report) -> Iterator[Block]:
    zone = ZoneInfo(report.time_zone)
    judged = [verdict for verdict in report.verdicts if verdict.verdict != "no-data"]
    for verdict in judged:
        heading = call_badge(verdict), " ", subject(verdict)
        yield Section(heading, list(in_full(verdict, zone)), folded=True)
    yield Sentence(METHOD if judged else "No experiment of the plan had data.", "note")


def to_look_into(report: Report, *, folds: bool = False) -> Iterator[Block]:
    """`folds` keeps long lists short, where they have no tab to themselves."""
    if report.repeated_writes:
        blocks = _repeated_writes(report.repeated_writes, ZoneInfo(report.time_zone))
        yield Section("Possible repeated writes", list(blocks))
    rows = [
        (
            f"{pair.schema_a} and {pair.schema_b}",
            ", ".join(pair.kinds),
            pair.events,
            _SCAN_SAYS[pair.status] + (f", tier {pair.tier}" if pair.tier else ""),
        )
        for pair in report.new_pairs
    ]
    if rows:
        cut = f"The commonest of {report.new_pair_count:,}. `tiebreak pairs` lists them all."
        more = with_commands(cut) if report.new_pair_count > len(rows) else None
        table = Table(["Schemas", "Point", ">Collisions", "Static scan"], rows, more)
        yield Section("New pairs", [table], "They collided for the first time.", folded=folds)
    warnings = merged(report.warnings)
    drawn = warning_items(warnings) if warnings else Sentence("No warnings.")
    yield Section("Data health", [drawn], folded=folds and len(warnings) > 3)


def _repeated_writes(writes: RepeatedWrites, zone: ZoneInfo) -> Iterator[Block]:
    rows = [
        (
            (
                state(one.verdict.capitalize(), "bad" if one.verdict == "HIGH" else "warn"),
                " ",
                one.tool,
            ),
            minute(one.started_at, zone),
            code(one.earlier_trace_id),
            code(one.later_trace_id),
        )
        for one in writes.findings
    ]
    if rows:
        counts = f"{writes.high:,} high and {writes.medium:,} medium."
        more = with_commands(f"{counts} `tiebreak retries` has the evidence.")
        yield Table(["Tool", "When", "Earlier trace", "Later trace"], rows, more)
    else:
        yield Sentence("None was found in this week's agent traces.")
    if writes.uncovered_tools:
        tools = ", ".join(writes.uncovered_tools)
        yield Sentence(f"The retry policy does not cover these: {tools}.", "note")
