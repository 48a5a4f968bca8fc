"""What has really gone wrong between schemas."""

from collections import Counter

import polars as pl

from analytics.review.labels import Labels
from analytics.routes import misrouted
from analytics.typeagent.collisions.names import match_key
from analytics.typeagent.collisions.scans import SchemaPair, ordered
from analytics.typeagent.collisions.stored import ProbeRun

_CONTRADICTED = pl.Schema({"phrase": pl.String, "chosen": pl.String, "contradicted": pl.Boolean})


def with_broken(events: pl.LazyFrame, labels: Labels) -> pl.LazyFrame:
    """Adds whether the request was rated wrong, labelled wrong or failed, at its last collision."""
    meant = {
        phrase: label.action
        for phrase, label in labels.standing.items()
        if label.kind != "unclear" and not label.disputed
    }
    picks = events.filter(pl.col("phrase").is_in(list(meant))).select("phrase", "chosen").unique()
    contradicted = [
        (phrase, chosen, True)
        for phrase, chosen in picks.drop_nulls().collect().iter_rows()
        if match_key(chosen or "nothing") != match_key(meant[phrase])
    ]
    rows = events.join(
        pl.LazyFrame(contradicted, _CONTRADICTED, orient="row"), ["phrase", "chosen"], "left"
    )
    went_wrong = misrouted() | pl.col("failed") | pl.col("contradicted")
    return rows.with_columns(broken=pl.col("final") & went_wrong.fill_null(False))


def probe_misroutes(run: ProbeRun | None) -> Counter[SchemaPair]:
    """The phrases that were meant for one schema and went to the other."""
    return Counter(
        ordered(phrase.schema_name, phrase.rows[0].schema_name)
        for phrase in (run.rows if run else ())
        if phrase.rows and not phrase.error and phrase.rows[0].schema_name != phrase.schema_name
    )
