"""Pairs and probes in the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tiebreak.cli.output import print_table, say

if TYPE_CHECKING:
    from analytics.collisions.pairs import Pair, Pairs
    from analytics.collisions.probe_changes import ProbeComparison
    from analytics.collisions.probes import Counts, Probes
    from analytics.collisions.scans import Gate, ScanPair, ScanSummary
    from analytics.collisions.stored import ScanInfo, StoredScans

_COUNTS = (">CLEAN", ">TIGHT", ">MISROUTE", ">ERROR", ">Misrouted")


def print_pairs(result: "Pairs", top: int) -> None:
    say(
        f"{result.runtime:,} schema pairs at runtime: {result.in_baseline:,} in the scan, "
        f"{result.runtime_only:,} scanned and missed, {result.not_scanned:,} not scanned",
        "bold",
    )
    if result.baseline:
        say(f"Baseline: {_scan(result.baseline)}")
    else:
        say("There is no static scan to compare with. `tiebreak import FILE` stores one.")
    schemas = [
        (each.schema_a, each.schema_b, each.events, each.scan and each.scan.tier, _status(each))
        for each in result.pairs
        if each.events
    ]
    _section("Schema pairs", ["Schema", "Schema", ">Events", ">Tier", "Status"], schemas, top)
    actions = [
        (each.a, each.b, each.events, "within" if each.same_agent else "across")
        for each in result.action_pairs
    ]
    _section("Action pairs", ["Action", "Action", ">Events", "Agents"], actions, top)
    unseen = [each.scan for each in result.pairs if each.scan and not each.events]
    _print_scan_pairs("Static only", unseen, top)


def _status(pair: "Pair") -> str:
    gaps = [f"{schema}: {why}" for schema, why in pair.not_scanned.items()]
    return "; ".join([pair.status + (", new" if pair.new else ""), *gaps])


def print_gate(result: "Gate", top: int) -> None:
    outcome = "tripped" if result.tripped else "passed"
    say(
        f"Gate {outcome}: {result.scan.tier1:,} tier-1 pairs, "
        f"against {result.baseline.tier1:,} in the baseline",
        "bold",
    )
    say(f"Scan:     {_scan(result.scan)}")
    say(f"Baseline: {_scan(result.baseline)}")
    if result.no_longer_scanned:
        say(
            f"No longer scanned, so their pairs are not seen: {', '.join(result.no_longer_scanned)}"
        )
    _print_scan_pairs("Added to tier 1", result.added, top)
    _print_scan_pairs("Gone from tier 1", result.removed, top)


def _print_scan_pairs(title: str, pairs: Sequence["ScanPair"], top: int) -> None:
    rows = [(each.schema_a, each.schema_b, each.tier, each.witness_text) for each in pairs]
    _section(title, ["Schema", "Schema", ">Tier", "Witness"], rows, top)


def _scan(scan: "ScanSummary") -> str:
    return (
        f"{_survey(scan)}; {scan.schemas:,} schemas, {len(scan.skipped):,} skipped; "
        f"{scan.tier1:,} / {scan.tier2:,} / {scan.tier3:,} pairs in tier 1 / 2 / 3"
    )


def _survey(survey: "ScanInfo") -> str:
    from queries.figures import moment

    return f"{survey.id[:8]} of {moment(survey.scanned_at)}"


def print_probes(result: "Probes", top: int) -> None:
    from queries.figures import percent, sample

    say(f"Probe run {_survey(result.run)}; {_rule(result)}", "bold")
    print_table([">Phrases", *_COUNTS], [(result.counts.total, *_counts(result.counts))])
    groups = {"Style": result.by_style, "Model": result.by_model, "Action": result.by_action}
    for by, own in groups.items():
        rows = [(each.name, *_counts(each)) for each in own]
        _section(f"By {by.lower()}", [by, *_COUNTS], rows, top)
    absorbers = [
        (each.action, each.phrases, len(each.taken_from), each.samples[0])
        for each in result.absorbers
    ]
    headings = ["Action", ">Phrases", ">From actions", "Such as"]
    _section("Actions that absorb others' phrases", headings, absorbers, top)
    steps = [
        (
            each.delta,
            *(percent(each.flagged.value), sample(each.flagged)),
            *(percent(each.caught.value), sample(each.caught)),
            each.needless,
        )
        for each in result.sweep
    ]
    headings = [">Delta", ">Flagged", ">Phrases", ">Caught", ">Misroutes", ">Needless"]
    _section("Sweep of delta", headings, steps, len(steps))


def print_comparison(result: "ProbeComparison", top: int) -> None:
    say(f"{result.fixed:,} phrases fixed, {result.broken:,} broken; {_rule(result)}", "bold")
    runs = [
        (label, _survey(each.run), each.counts.total, *_counts(each.counts), each.unshared)
        for label, each in (("Before", result.before), ("After", result.after))
    ]
    print_table(["", "Run", ">Shared", *_COUNTS, ">Unshared"], runs)
    changes = [
        (each.phrase_text, each.expected, each.before, each.after, each.top_after)
        for each in result.changes
    ]
    _section("Changes", ["Phrase", "Expected", "Before", "After", "Now top"], changes, top)


def _rule(result: "Probes | ProbeComparison") -> str:
    return f"delta {result.delta:g}, {'lenient' if result.lenient else 'strict'} names"


def _counts(counts: "Counts") -> tuple[object, ...]:
    from queries.figures import percent

    share = percent(counts.misroute_rate.value)
    return counts.clean, counts.tight, counts.misroute, counts.error, share


def print_scans(result: "StoredScans") -> None:
    from queries.figures import moment

    kinds = (("static scan", result.scans), ("probe run", result.probe_runs))
    rows = [(kind, it.id, moment(it.scanned_at), it.rows) for kind, own in kinds for it in own]
    if rows:
        print_table(["Kind", "Id", "Made", ">Rows"], rows)
    else:
        say("No static scans or probe runs. `tiebreak import FILE` stores one.")


def _section(
    title: str, headings: Sequence[str], rows: Sequence[Sequence[object]], top: int
) -> None:
    from analytics.collisions.names import action_text
    from analytics.figures.events import Action

    if not rows:
        return
    say()
    say(title if len(rows) <= top else f"{title} (the first {top:,} of {len(rows):,})", "bold")
    shown = ([action_text(c) if isinstance(c, Action) else c for c in row] for row in rows[:top])
    print_table(headings, shown)
