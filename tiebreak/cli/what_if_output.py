"""What-if, flips and gain in the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from formats.text_format import counted
from tiebreak.cli.output import print_table, say

if TYPE_CHECKING:
    from analytics.review.gain import Gain
    from analytics.what_if.analysis import WhatIf
    from analytics.what_if.flips import Flip
    from analytics.what_if.implicit_labels import Effect
    from analytics.what_if.suggestion import Suggestion


def print_what_if(result: "WhatIf", top: int) -> None:
    from queries.figures import rate_text

    strategy = f"{result.strategy} {','.join(result.priority)}".strip()
    say(f"{strategy} on {result.experiment or 'all experiments'}", "bold")
    if result.why_empty:
        say(f"Nothing to replay. {result.why_empty}")
    else:
        print_gain(result.gain)
        say(f"Diverges from first-match: {rate_text(result.divergence)} events")
    for point in result.points if len(result.points) > 1 else ():
        say(f"  {point.kind}: {rate_text(point.divergence)}")
    if result.not_replayable or result.context_weight:
        say(
            f"Left out: {result.not_replayable:,} not replayable, "
            f"{result.context_weight:,} of context-weight"
        )
    if result.effect.known:
        say(f"By users' ratings: {_effect(result.effect)}")
    if result.suggestion:
        _print_suggestion(result.suggestion)
    elif result.effect.known or result.gain.phrases.labelled:
        say("No priority order would fix more than it breaks.")
    print_flips(result.flips, top)


def _print_suggestion(best: "Suggestion") -> None:
    from queries.figures import rate_text

    if best.held_out <= 0:
        say("No order is recommended: the best fit gains nothing on phrases it was not fitted to.")
        return
    listed = f" --priority {','.join(best.priority)}"
    order = listed if best.priority else ", with no agent listed, so by the recorded order"
    say(f"Best order: --strategy priority{order}", "bold")
    say(f"  Gains {counted(best.held_out, 'request')} on phrases that it was not fitted to")
    say(f"  As fitted: {_effect(best.effect)}; diverges {rate_text(best.divergence)}")


def _effect(effect: "Effect") -> str:
    unsure = f", {effect.unsure:,} changed to unknown effect" if effect.unsure else ""
    return f"{effect.fixed:,} fixed, {effect.broken:,} broken{unsure}, of {effect.known:,} known"


def print_gain(gain: "Gain") -> None:
    from queries.gain_picture import as_text

    say(gain.sentence, {"better": "bold green", "worse": "bold red"}.get(gain.verdict, "bold"))
    if picture := as_text(gain):
        say(picture)
    if gain.needs == "labels":
        say("`tiebreak review`, with the same arguments, asks for them.")


def print_flips(flips: Sequence["Flip"], top: int) -> None:
    from formats.routing import full_name

    if not flips:
        return
    say()
    say("Flips" if len(flips) <= top else f"Flips (the first {top:,} of {len(flips):,})", "bold")
    rows = [
        (
            *(full_name(a.schema_name, a.action_name) for a in (each.first_match, each.picked)),
            each.events,
            " | ".join(sample.request for sample in each.samples if sample.request),
        )
        for each in flips[:top]
    ]
    print_table(["First match", "Picked", ">Events", "Requests"], rows)
