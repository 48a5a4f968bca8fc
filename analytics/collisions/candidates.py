"""Candidate lists repeat a great deal, so analyses group by their JSON text and decode that."""

from collections.abc import Sequence

import polars as pl

from analytics.facts.raw_events import CANDIDATES
from formats.errors import TooLarge
from formats.limits import MOST_PAIRED, MOST_PAIRS
from formats.routing import TYPEAGENT

SCHEMAS = ("schema_a", "schema_b")
ACTIONS = ("schema_a", "action_a", "schema_b", "action_b")

_TOO_MANY = (
    f"the events hold over {MOST_PAIRS:,} distinct pairs of candidates. Choose one experiment, "
    "or find the long lists with `tiebreak records --largest` and remove them"
)
_CHUNK_PAIRS = 100_000
_LIST = ["candidates", "producer"]


def without_scores() -> pl.Expr:
    """No analysis here reads a score, and each would make its list unique."""
    return pl.col("candidates").str.replace_all(r',"score":[^,}]+', "")


def action_pairs(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Each row again for every two distinct actions among its `candidates`, the lesser as `a`.

    A number, `list`, takes the place of the candidates' JSON, which every pair would else copy.
    """
    rows = rows.with_columns(list=pl.struct(_LIST).hash())
    schema = pl.col("schemaName")
    actions = (
        rows.unique("list")
        .select("list", "producer", each=pl.col("candidates").str.json_decode(CANDIDATES))
        .explode("each")
        .unnest("each")
        .select("list", schema=schema, action="actionName", agent=_agent_of(schema))
        .drop_nulls()
        .unique(maintain_order=True)
        .filter(pl.int_range(pl.len()).over("list") < MOST_PAIRED)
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


def tally_pairs(lists: pl.DataFrame, by: Sequence[str], *totals: pl.Expr) -> pl.DataFrame:
    """`totals` of the rows whose `candidates` hold each pair. They must also total themselves.

    A chunk of lists is paired at a time, so that memory follows the distinct pairs.
    """
    length = pl.col("candidates").str.count_matches("{", literal=True).clip(0, MOST_PAIRED)
    pairs_so_far = (length.fill_null(0).cast(pl.Int64) ** 2 // 2).cum_sum()
    numbered = lists.with_row_index("row").with_columns(chunk=pairs_so_far // _CHUNK_PAIRS)
    tallies: list[pl.DataFrame] = []
    for chunk in numbered.partition_by("chunk") or [numbered]:
        own = action_pairs(chunk.lazy()).unique(["row", *by]).group_by(by).agg(totals)
        tallies = [pl.concat([*tallies, own.collect()]).group_by(by).agg(totals)]
        if len(tallies[0]) > MOST_PAIRS:
            raise TooLarge(_TOO_MANY)
    return tallies[0]


def _agent_of(schema: pl.Expr) -> pl.Expr:
    """`formats.routing.agent_of`, for a column."""
    first_part = schema.str.split(".").list.first()
    return pl.when(pl.col("producer") == TYPEAGENT).then(first_part).otherwise(schema)
