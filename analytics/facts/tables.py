"""The facts as analyses see them: lazy tables with an experiment and a tester on every row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from analytics.facts.catalog import SCHEMAS, Catalog, files_of
from analytics.facts.folder import DerivedFolder
from analytics.facts.people import renamed
from analytics.facts.streams import TURNS
from analytics.plan.model import Plan
from formats.routing import UNTAGGED


@dataclass(frozen=True, eq=False)
class Facts:
    """Each table has the columns of its schema, and also:

    - `tester`: a name, a traceId, or `session <id>` where nobody is known; then `anonymous` is set.
    - `experiment`, except in `copies`.
    """

    plan: Plan
    collisions: pl.LazyFrame  # merging.COLLISIONS, and `diverged`
    requests: pl.LazyFrame  # requests.REQUESTS
    colliding: pl.LazyFrame  # requests.COLLIDING
    raw_events: pl.LazyFrame  # copies.COPIES: every stored event, unmerged, at least once

    def between(self, since: int | None, until: int | None) -> "Facts":
        """`since` is inclusive and `until` exclusive. Attribution has already seen all history."""
        time = pl.col("time")
        bounds = [time >= since] if since is not None else []
        bounds += [time < until] if until is not None else []
        if not bounds:
            return self
        return replace(self.where(*bounds), raw_events=self.raw_events.filter(*bounds))

    def of(self, experiment: str | None) -> "Facts":
        return self if experiment is None else self.where(pl.col("experiment") == experiment)

    def where(self, *conditions: pl.Expr) -> "Facts":
        """Narrows every table but `copies`."""
        return replace(
            self,
            collisions=self.collisions.filter(*conditions),
            requests=self.requests.filter(*conditions),
            colliding=self.colliding.filter(*conditions),
        )


def diverged() -> pl.Expr:
    """Whether the strategy picked another action than first-match. Null when it picked none."""
    return (pl.col("chosen_schema") != pl.col("first_match_schema")) | (
        pl.col("chosen_action") != pl.col("first_match_action")
    )


def open_facts(
    folder: DerivedFolder[Catalog], catalog: Catalog, plan: Plan, given_names: Mapping[str, str]
) -> Facts:
    """The plan and the names are applied here, so changing them needs no rebuild."""
    people = catalog.people()
    person = people.person()
    session = pl.format("session {}", pl.col("session_id").fill_null("unknown"))
    tester = pl.coalesce(renamed(person, people.names(given_names)), session)
    tags = folder.scan(catalog.turns, TURNS).select("value").drop_nulls().unique().collect()
    respelled = {tag: id_ for tag in tags["value"] if (id_ := plan.spelling(tag)) != tag}
    experiment = renamed(pl.col("tag").fill_null(UNTAGGED), respelled)

    def table(name: str, **columns: pl.Expr) -> pl.LazyFrame:
        rows = folder.scan(files_of(catalog.partitions, name), SCHEMAS[name])
        return rows.with_columns(tester=tester, anonymous=person.is_null(), **columns)

    return Facts(
        plan,
        collisions=table("collisions", experiment=experiment, diverged=diverged()),
        requests=table("requests", experiment=experiment),
        colliding=table("colliding", experiment=experiment),
        raw_events=table("copies"),
    )
