"""Probe runs in the terminal."""

from typing import TYPE_CHECKING

from formats.text_format import counted
from tiebreak.cli.collisions_output import print_section, short_name
from tiebreak.cli.output import print_table, say

if TYPE_CHECKING:
    from analytics.typeagent.collisions.probe_analysis import Probes
    from analytics.typeagent.collisions.probe_changes import ProbeComparison
    from analytics.typeagent.collisions.probes import Counts

_COUNTS = (">CLEAN", ">TIGHT", ">MISROUTE", ">ERROR", ">Misrouted")
_SAMPLES = 3


def print_probes(result: "Probes", top: int) -> None:
    from queries.figures import percent, sample

    say(f"Probe run {short_name(result.run)}; {_rule(result)}", "bold")
    print_table([">Phrases", *_COUNTS], [(result.counts.total, *_counts(result.counts))])
    _print_patterns(result, top)
    _print_translation(result, top)
    origins = [(it.name, short_name(it.run), it.total, *_counts(it)) for it in result.by_origin]
    if len(origins) > 1:
        print_section("Real and synthetic", ["Phrases", "Run", ">Total", *_COUNTS], origins, 2)
    groups = {"Style": result.by_style, "Model": result.by_model, "Action": result.by_action}
    for by, own in groups.items():
        rows = [(each.name, *_counts(each)) for each in own]
        print_section(f"By {by.lower()}", [by, *_COUNTS], rows, top)
    absorbers = [
        (each.action, each.phrases, len(each.taken_from), each.samples[0])
        for each in result.absorbers
    ]
    headings = ["Action", ">Phrases", ">From actions", "Such as"]
    print_section("Actions that absorb others' phrases", headings, absorbers, top)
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
    print_section("Sweep of delta", headings, steps, len(steps))


def _print_patterns(result: "Probes", top: int) -> None:
    for pattern in result.patterns:
        title = f"{pattern.title}: {counted(pattern.misroutes, 'misroute')}"
        rows = [(it.name, it.misroutes, " | ".join(it.phrases[:_SAMPLES])) for it in pattern.groups]
        print_section(title, ["Where", ">Phrases", "Such as"], rows, top, pattern.remedy)


def _print_translation(result: "Probes", top: int) -> None:
    if not (summary := result.translation):
        return
    say()
    say(f"Beside the language model, in translation run {short_name(summary.run)}", "bold")
    if not summary.shared:
        say("The two runs share no phrase, so there is nothing to compare.")
        return
    say(
        f"Of {counted(summary.shared, 'phrase')}: {summary.confirmed:,} confirmed (both wrong), "
        f"{summary.rescued:,} rescued, {counted(summary.new_failures, 'new failure')}, "
        f"{summary.both_right:,} right in both, {summary.undecided:,} undecided"
    )
    rows = [
        (each.phrase_text, each.expected, each.top, own.picked, own.comparison)
        for each in result.phrases
        if (own := each.translation) and own.outcome == "MISROUTE"
    ]
    headings = ["Phrase", "Expected", "Ranker", "Language model", "So"]
    print_section("Misrouted by the language model", headings, rows, top)


def print_comparison(result: "ProbeComparison", top: int) -> None:
    if not result.compared:
        say("Nothing to compare: no phrase was probed in both runs.", "bold")
    else:
        say(
            f"{counted(result.fixed, 'phrase')} fixed, {result.broken:,} broken; {_rule(result)}",
            "bold",
        )
    runs = [
        (label, short_name(each.run), each.counts.total, *_counts(each.counts), each.unshared)
        for label, each in (("Before", result.before), ("After", result.after))
    ]
    print_table(["", "Run", ">Shared", *_COUNTS, ">Unshared"], runs)
    changes = [
        (each.phrase_text, each.expected, each.before, each.after, each.top_after)
        for each in result.changes
    ]
    print_section("Changes", ["Phrase", "Expected", "Before", "After", "Now top"], changes, top)


def _rule(result: "Probes | ProbeComparison") -> str:
    return f"delta {result.delta:g}, {'lenient' if result.lenient else 'strict'} names"


def _counts(counts: "Counts") -> tuple[object, ...]:
    from queries.figures import percent

    share = percent(counts.misroute_rate.value)
    return counts.clean, counts.tight, counts.misroute, counts.error, share
