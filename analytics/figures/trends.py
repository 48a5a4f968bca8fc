"""The plan's experiments day by day. Other tags are left out: there may be any number of them."""

import polars as pl

from analytics.facts.tables import Facts
from analytics.figures.breakdown import Breakdown, break_down


def planned_days(facts: Facts, since: int | None = None, until: int | None = None) -> Breakdown:
    planned = pl.col("experiment").is_in([each.id for each in facts.plan.experiments])
    return break_down(facts.where(planned), "day", None, since, until)
