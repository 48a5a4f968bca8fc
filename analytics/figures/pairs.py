"""The pairs among collisions' candidates. Lists repeat a great deal, so each is paired once."""

from collections.abc import Sequence

import polars as pl

from analytics.facts.tables import Facts
from analytics.routes import action_of, schema_of
from formats.errors import TooLarge
from formats.limits import MOST_PAIRED, MOST_PAIRS

SCHEMAS = ("schema_a", "schema_b")
ACTIONS = ("schema_a", "action_a", "schema_b", "action_b")

_TOO_MANY = (
    f"the events hold over {MOST_PAIRS:,} distinct pairs of candidates. Choose one experiment, "
    "or find the long lists with `tiebreak records --largest` and remove them"
)
_CHUNK_PAIRS = 100_000


def action_pairs(facts: Facts, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Each row again for every two distinct actions among its `candidates`, the lesser as `a`.

    A number, `list`, takes the place of the candidates, which every pair would else copy.
    """
    rows = rows.with_columns(list=pl.struct("candidates", "producer").hash())
    name = pl.col("candidates")
    agent = facts.by_producer(lambda producer: producer.agent(schema_of(name)))
    actions = (
        rows.unique("list")
        .select("list", "producer", name.list.unique(maintain_order=True).list.head(MOST_PAIRED))
        .explode("candidates")
        .select("list", schema=schema_of(name), action=action_of(name), agent=agent)
        .drop_nulls()
    )
    a, b = (actions.select("list", pl.exclude("list").name.suffix(f"_{x}")) for x in "ab")
    same_schema = pl.col("schema_a") == pl.col("schema_b")
    lesser = pl.when(same_schema).then(pl.col("action_a") < pl.col("action_b"))
    pairs = (
        a.join(b, on="list")
        .filter(lesser.otherwise(pl.col("schema_a") < pl.col("schema_b")))
        .with_columns(same_agent=pl.col("agent_a") == pl.col("agent_b"))
        .drop("agent_a", "agent_b")
    )
    return rows.drop("candidates").join(pairs, on="list")


def tally_pairs(
    facts: Facts, lists: pl.DataFrame, by: Sequence[str], *totals: pl.Expr
) -> pl.DataFrame:
    """`totals` of the rows whose `candidates` hold each pair. They must also total themselves.

    A chunk of lists is paired at a time, so that memory follows the distinct pairs.
    """
    length = pl.col("candidates").list.len().clip(0, MOST_PAIRED)
    pairs_so_far = (length.fill_null(0).cast(pl.Int64) ** 2 // 2).cum_sum()
    numbered = lists.with_row_index("row").with_columns(chunk=pairs_so_far // _CHUNK_PAIRS)
    tallies: list[pl.DataFrame] = []
    for chunk in numbered.partition_by("chunk") or [numbered]:
        own = action_pairs(facts, chunk.lazy()).unique(["row", *by]).group_by(by).agg(totals)
        tallies = [pl.concat([*tallies, own.collect()]).group_by(by).agg(totals)]
        if len(tallies[0]) > MOST_PAIRS:
            raise TooLarge(_TOO_MANY)
    return tallies[0]
