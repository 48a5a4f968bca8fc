"""Whether a goal that is met rests on one tester."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from analytics.metrics.model import RateMetric
from analytics.stats.differences import MANY_TESTERS, difference, total
from analytics.verdicts.criteria import Measurement
from analytics.verdicts.evidence import Evidence


class Carrier(NamedTuple):
    tester: str
    without: float | None  # the rate of all the others. None where there are none


def carriers(
    found: Measurement, own: Evidence, baseline: Evidence | None, activity: pl.DataFrame
) -> Iterator[Carrier]:
    """Those without whom the goal would not be met."""
    if not isinstance(found.metric, RateMetric) or found.criterion.comparison is None:
        return
    (hits, of), (_, votes) = found.sample.tally, own.sample(found.metric, found.scope)
    aliases = _aliases(activity)
    # In a crowd, only those who pull the rate furthest towards its goal can matter.
    pull = (pl.sum("hits") - pl.sum("of") * hits / of) * (1 if found.criterion.rises else -1)
    pulling = votes.cells.group_by("tester").agg(pull=pull).top_k(MANY_TESTERS, by="pull")
    suspects = sorted({*pulling["tester"], *aliases})
    tallies = votes.of_testers({*suspects, *(name for names in aliases.values() for name in names)})
    paired = found.criterion.basis == "proven" and found.estimate and found.estimate.testers
    for tester in suspects:
        names = {tester, *aliases.get(tester, ())}
        their_hits, theirs = total(tallies[name] for name in names if name in tallies)
        if theirs == of:
            if own.planned.min_testers > 1:
                yield Carrier(tester, None)
            continue
        value = (hits - their_hits) / (of - theirs)
        holds = found.meets(value, found.limit)
        if paired and baseline:
            others = {name: tally for name, tally in tallies.items() if name not in names}
            estimate = difference(others, baseline.sample(found.metric, found.scope)[1].by_tester)
            holds = estimate is not None and found.meets(estimate.value, 0)
        if not holds:
            yield Carrier(tester, value)


def _aliases(activity: pl.DataFrame) -> dict[str, list[str]]:
    """For each tester, the sessions of nobody known that may be theirs too."""
    if not activity["anonymous"].any():
        return {}
    seen = activity.select("tester", "anonymous", "session").unique()
    unknown = seen.filter("anonymous").select("session", alias="tester")
    shared = seen.filter(~pl.col("anonymous")).join(unknown, on="session")
    return dict(shared.group_by("tester").agg(pl.col("alias").unique()).head(MANY_TESTERS).rows())
