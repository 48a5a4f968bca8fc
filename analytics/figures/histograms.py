"""Times in a form that adds up over days, and still gives exact quantiles.

Each bucket keeps its values beside their count. The counts say which bucket a quantile lies in, so
only that bucket's values are ever sorted.
"""

from collections.abc import Sequence

import polars as pl

_count, _bucket = pl.col("count"), pl.col("bucket")


def _bucket_of(value: pl.Expr) -> pl.Expr:
    """Four to each doubling: a float's exponent, and the first two bits after it."""
    return (value.abs().reinterpret(dtype=pl.Int64) // 2**50).cast(pl.Int16)


def histogram(rows: pl.LazyFrame, by: Sequence[str], value: pl.Expr) -> pl.LazyFrame:
    timed = rows.select(*by, values=value).drop_nulls("values")
    return timed.group_by(*by, bucket=_bucket_of(pl.col("values"))).agg("values", count=pl.len())


def quantiles(buckets: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """`count`, `p50` and `p99`. Each is the value at rank ⌈q·n⌉, so one that was measured."""
    counts = (
        buckets.group_by(*by, "bucket")
        .agg(_count.cast(pl.Int64).sum())
        .sort("bucket")
        .with_columns(total=_count.sum().over(by), below=_count.cum_sum().over(by) - _count)
    )
    wanted = pl.concat(
        counts.with_columns(
            percent=percent, place=(pl.col("total") * percent + 99) // 100 - pl.col("below") - 1
        ).filter(pl.col("place").is_between(0, _count, "left"))
        for percent in (50, 99)
    )
    found = (
        buckets.drop("count")
        .join(wanted, on=[*by, "bucket"], nulls_equal=True)
        .group_by(*by, "percent", "total", "place")
        .agg(pl.col("values").list.explode(keep_nulls=False, empty_as_null=False))
        .with_columns(value=pl.col("values").list.sort().list.get(pl.col("place")))
    )
    return found.group_by(by).agg(count=pl.first("total"), p50=pl.min("value"), p99=pl.max("value"))


def with_hits(buckets: pl.DataFrame, limit: float, *, inclusive: bool) -> pl.DataFrame:
    """Adds `hits`: how many of each bucket's values lie past the limit."""
    edge = _bucket_of(pl.lit(limit, pl.Float64))
    past = pl.element() >= limit if inclusive else pl.element() > limit
    split = buckets.filter(_bucket == edge).with_columns(
        hits=pl.col("values").list.eval(past).list.sum()
    )
    whole = buckets.drop("values").filter(_bucket != edge)
    return pl.concat([whole.with_columns(hits=_count * (_bucket > edge)), split.drop("values")])
