"""Pairs and scans in the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from formats.text_format import counted
from tiebreak.cli.output import print_table, say

if TYPE_CHECKING:
    from analytics.typeagent.collisions.pairs import Pair, Pairs
    from analytics.typeagent.collisions.scans import Gate, ScanPair, ScanSummary
    from analytics.typeagent.collisions.stored import ScanInfo

_SIDES = ("Schema", "Rule", "Schema", "Rule")


def print_pairs(result: "Pairs", top: int) -> None:
    found = f"{counted(result.runtime, 'schema pair')} at runtime"
    if result.scannable:
        found += (
            f": {result.in_baseline:,} in the scan, {result.runtime_only:,} scanned and missed, "
            f"{result.not_scanned:,} not scanned"
        )
        if result.not_applicable:
            found += f", {result.not_applicable:,} at points that no scan covers"
    say(found, "bold")
    if result.baseline:
        say(f"Baseline: {_scan(result.baseline)}")
    elif result.scannable:
        say("There is no static scan to compare with. `tiebreak import FILE` stores one.")
    to_fix = [
        (*_sides(pair), pair.broken, pair.events, pair.probe_misroutes, pair.witness_text)
        for pair in result.to_fix
    ]
    headings = [*_SIDES, ">Broken", ">Events", ">Probes", "Witness"]
    print_section("Fix first: pairs of the scan that collided or misrouted", headings, to_fix, top)
    schemas = [
        (pair.schema_a, pair.schema_b, pair.events, pair.broken, *_against_the_scan(pair))
        for pair in result.pairs
        if pair.events
    ]
    headings = ["Schema", "Schema", ">Events", ">Broken"]
    headings += [">Tier", "Status"] if result.scannable else []
    print_section("Schema pairs", headings, [row[: len(headings)] for row in schemas], top)
    actions = [
        (each.a, each.b, each.events, "within" if each.same_agent else "across")
        for each in result.action_pairs
    ]
    print_section("Action pairs", ["Action", "Action", ">Events", "Agents"], actions, top)
    rest = result.unseen_or_deliberate
    _print_scan_pairs("The rest of the scan: not seen, or deliberate", rest, top)


def _against_the_scan(pair: "Pair") -> tuple[int | None, str]:
    gaps = [f"{schema}: {why}" for schema, why in pair.not_scanned.items()]
    status = "; ".join([pair.status + (", new" if pair.new else ""), *gaps])
    return pair.scan.tier if pair.scan else None, status


def print_gate(result: "Gate", top: int) -> None:
    outcome, shared = "tripped" if result.tripped else "passed", result.shared
    scope, now, before = "", result.scan.tier1, result.baseline.tier1
    if result.tripped and shared.tier1 <= shared.baseline_tier1:
        scope = " by newly scanned schemas"
    elif shared.schemas < max(result.scan.schemas, result.baseline.schemas):
        scope = f" on the {counted(shared.schemas, 'schema')} that both scanned"
        now, before = shared.tier1, shared.baseline_tier1
    say(f"Gate {outcome}{scope}: {now:,} tier-1 pairs, against {before:,} in the baseline", "bold")
    if result.no_longer_scanned:
        say(lost_schemas(result), "bold yellow")
    say(f"Scan:     {_scan(result.scan)}")
    say(f"Baseline: {_scan(result.baseline)}")
    _print_scan_pairs("Added to tier 1", result.added, top)
    _print_scan_pairs("Gone from tier 1", result.removed, top)


def lost_schemas(result: "Gate") -> str:
    lost = result.no_longer_scanned
    return f"{counted(len(lost), 'schema')} no longer scanned, so not checked: {', '.join(lost)}"


def _print_scan_pairs(title: str, pairs: Sequence["ScanPair"], top: int) -> None:
    rows = [(*_sides(pair), pair.tier, pair.witness_text) for pair in pairs]
    print_section(title, [*_SIDES, ">Tier", "Witness"], rows, top)


def _sides(pair: "ScanPair") -> tuple[str, ...]:
    return pair.schema_a, pair.rules[0], pair.schema_b, pair.rules[1]


def _scan(scan: "ScanSummary") -> str:
    return (
        f"{short_name(scan)}; {scan.schemas:,} schemas, {len(scan.skipped):,} skipped; "
        f"{scan.tier1:,} / {scan.tier2:,} / {scan.tier3:,} pairs in tier 1 / 2 / 3"
    )


def short_name(scan: "ScanInfo") -> str:
    from queries.figures import moment

    return f"{scan.id[:8]} of {moment(scan.scanned_at)}"


def print_section(
    title: str, headings: Sequence[str], rows: Sequence[Sequence[object]], top: int, note: str = ""
) -> None:
    from analytics.figures.events import Action
    from analytics.typeagent.collisions.names import action_text

    if not rows:
        return
    say()
    say(title if len(rows) <= top else f"{title} (the first {top:,} of {len(rows):,})", "bold")
    if note:
        say(note)
    shown = ([action_text(c) if isinstance(c, Action) else c for c in row] for row in rows[:top])
    print_table(headings, shown)
