"""Recent harm: three bad days must not drown in eighteen good ones."""

from collections.abc import Sequence
from datetime import date

from analytics.stats.differences import pooled, total
from analytics.verdicts.criteria import Measurement, Window
from analytics.verdicts.samples import Votes

WINDOW_DAYS, WINDOW_SAMPLE = (1, 3, 7), 30


def gravest_window(found: Measurement, own: Votes, other: Votes | None) -> Window | None:
    """Of those that trip the guardrail by themselves. `other` is what a rate is compared with."""
    windows = [
        (days, tally)
        for days in _consecutive(list(own.by_day))
        if (tally := total(own.by_day[day] for day in days))[1] >= WINDOW_SAMPLE
    ]
    bounds = dict.fromkeys((days for days, _ in windows), float("inf"))
    if other and found.baseline and (own.is_crowd or other.is_crowd):
        # A crowd's interval is never narrower than the pooled one, which costs far less.
        plain = ((days, tally, pooled(tally, found.baseline.tally)) for days, tally in windows)
        bounds = {days: found.gravity(*rest) for days, *rest in plain if found.proves(*rest)}  # type: ignore[arg-type]
    gravest, gravity = None, float("-inf")
    for days, tally in sorted((w for w in windows if w[0] in bounds), key=lambda w: -bounds[w[0]]):
        if bounds[days] <= gravity:
            break
        estimate = own.against(other, days) if other else None
        if found.proves(tally, estimate) and found.gravity(tally, estimate) > gravity:
            gravest = Window(days[0], days[-1], tally, estimate)
            gravity = found.gravity(tally, estimate)
    return gravest


def _consecutive(days: Sequence[date]) -> list[tuple[date, ...]]:
    """The days with data in each window that lies within the run, each set of them once."""
    numbered = {day.toordinal(): day for day in days}
    first, last = min(numbered), max(numbered)
    windows = (
        tuple(numbered[number] for number in range(start, start + length) if number in numbered)
        for length in WINDOW_DAYS
        for start in sorted({number - back for number in numbered for back in range(length)})
        if first <= start <= last - length + 1
    )
    return list(dict.fromkeys(windows))
