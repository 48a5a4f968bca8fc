"""Splits the difference between two rates among groups of their rows."""

import polars as pl

OTHERS = "(All others)"
COUNTS = ("hits_before", "of_before", "hits", "of")

_PLACES = 12  # so that nothing is exactly 0, and equals are in the order of their keys


def counts() -> dict[str, pl.Expr]:
    """`COUNTS`, of rows with `hit` and `after`."""
    hit, after = pl.col("hit"), pl.col("after")
    return {
        name: each.sum().cast(pl.Int64)
        for name, each in zip(COUNTS, (hit & ~after, ~after, hit & after, after), strict=True)
    }


def contributions(groups: pl.DataFrame, limit: int, *, whole_sample: bool) -> pl.DataFrame:
    """From each `key`'s `COUNTS`, the greatest contributions and one row for all the others.

    In each window a group has some hits more or fewer than the earlier overall rate would give it.
    Its contribution is the change in that excess, as a share of the window's sample. This is the
    sum of the rate and composition effects of Kitagawa (1955), "Components of a difference between
    two rates", with the latter centred so that more traffic at the usual rate is no effect.

    With `whole_sample`, only hits belong to a group, so each group's rate is of all the rows.
    """
    hits_before, of_before, hits, of = map(pl.col, COUNTS)
    usual = pl.lit(0) if whole_sample else hits_before.sum() / of_before.sum()
    change = (hits - usual * of) / of.sum() - (hits_before - usual * of_before) / of_before.sum()
    ranked = groups.with_columns(contribution=change.round(_PLACES) + 0.0).sort(
        -pl.col("contribution").abs(), -pl.col("contribution"), "key"
    )
    if whole_sample:
        ranked = ranked.with_columns(of_before.sum(), of.sum()).filter(hits + hits_before > 0)
    if len(ranked) <= limit + 1:
        return ranked
    samples = (each.first() if whole_sample else each.sum() for each in (of_before, of))
    others = ranked.slice(limit).select(
        hits_before.sum(), hits.sum(), *samples, pl.sum("contribution"), key=pl.lit(OTHERS)
    )
    return pl.concat([ranked.head(limit), others.select(ranked.columns)])
