"""A move, in words."""

from analytics.changes.results import Move
from analytics.metrics.wording import capitalized, share_text


def points(difference: float) -> str:
    """In percentage points, with its sign. One that is not zero never reads as zero."""
    places = 3 if 0 < abs(difference) < 0.0005 else 1
    return f"{difference * 100:+.{places}f}" if difference else "0"


def noise_text(move: Move) -> str:
    if move.within_noise is None:
        return "unknown"
    if move.too_few_ratings:
        return "too seldom rated to tell"
    if move.within_noise:
        return "within noise"
    return "mostly repeats" if move.rests_on_repeats else "more than noise"


def explain(move: Move) -> str:
    title, before, after = capitalized(move.title), move.before, move.after
    if move.difference is None or move.low is None or move.high is None:
        empty = "the earlier window has no" if after.of else "this window has no"
        which = empty if before.of or after.of else "neither window has a"
        # A sample in one window shows that the set-up lacks nothing.
        step = "Choose another time range"
        if not (before.of or after.of):
            step = f"It needs {after.needs}, or another time range"
        return f"{title}: nothing to compare, since {which} sample. {step}."
    then, now = (share_text(each.hits / each.of) for each in (before, after))
    verb = "rose" if move.difference > 0 else "fell"
    moved = f"{verb} from {then} to {now}" if move.difference else f"stayed at {now}"
    span = f"the true change may be anything from {points(move.low)} to {points(move.high)} points"
    if move.too_few_ratings:
        return (
            f"{title}: too few requests were rated to tell, "
            f"{move.rated_before:,} in the earlier window, and {move.rated:,} in this one."
        )
    if move.within_noise:
        noise = f"That is within noise: {span}."
    elif move.rests_on_repeats:
        noise = (
            "That rests on repeats: it is within noise once a tester's repeats of a phrase in a "
            "day count once."
        )
    else:
        noise = f"That is more than chance explains: {span}."
    return f"{title} {moved}. {noise}"
