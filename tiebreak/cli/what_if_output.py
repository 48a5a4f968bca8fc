"""What-if and flips in the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tiebreak.cli.output import print_table, say

if TYPE_CHECKING:
    from analytics.what_if.analysis import WhatIf
    from analytics.what_if.cases import Effect
    from analytics.what_if.flips import Flip, Flips


def print_what_if(result: "WhatIf", top: int) -> None:
    from queries.figures import rate_text

    strategy = f"{result.strategy} {','.join(result.priority)}".strip()
    say(f"{strategy} on {result.experiment or 'all experiments'}", "bold")
    if result.divergence.needs:
        say(f"Nothing to replay: that needs {result.divergence.needs}.")
    else:
        say(f"Diverges from first-match: {rate_text(result.divergence)} events")
    for point in result.points if len(result.points) > 1 else ():
        say(f"  {point.kind}: {rate_text(point.divergence)}")
    say(
        f"Left out: {result.not_replayable:,} not replayable, "
        f"{result.context_weight:,} of context-weight"
    )
    say(f"What users wanted: {_effect(result.effect)}")
    if best := result.suggestion:
        say(f"Best order: --strategy priority --priority {','.join(best.priority)}", "bold")
        say(f"  {_effect(best.effect)}; diverges {rate_text(best.divergence)}")
    elif result.effect.known:
        say("No priority order would fix more than it breaks.")
    if result.flips:
        print_flips(result, top)


def _effect(effect: "Effect") -> str:
    if not effect.known:
        return "unknown, without feedback or clarify picks on these requests"
    unsure = f", {effect.unsure:,} changed to unknown effect" if effect.unsure else ""
    return f"{effect.fixed:,} fixed, {effect.broken:,} broken{unsure}, of {effect.known:,} known"


def print_flips(result: "Flips | WhatIf", top: int) -> None:
    rows = [
        (each.first_match, each.picked, each.events, " | ".join(_requests(each)))
        for each in result.flips
    ]
    if rows:
        _section("Flips", ["First match", "Picked", ">Events", "Requests"], rows, top)
    else:
        say("No pick differs from first-match's.")


def _requests(flip: "Flip") -> list[str]:
    return [sample.request for sample in flip.samples if sample.request]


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
