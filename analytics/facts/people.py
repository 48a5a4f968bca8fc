"""Who is behind an event: its traceId, or else its uploader."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

IdentityLink = tuple[str, str]  # an uploader, and a traceId that their events have


def identity_links(rows: pl.DataFrame) -> list[IdentityLink]:
    """At most two for an uploader, which is enough to know that there are several."""
    pairs = rows.select("uploader", "trace_id").drop_nulls().unique().sort(pl.all())
    return pairs.group_by("uploader", maintain_order=True).head(2).rows()


@dataclass(frozen=True)
class People:
    # An uploader seen with one traceId is that person. One seen with several is shared: None.
    trace_of: Mapping[str, str | None]

    @classmethod
    def from_links(cls, links: Iterable[IdentityLink]) -> "People":
        seen: defaultdict[str, set[str]] = defaultdict(set)
        for uploader, trace_id in links:
            seen[uploader].add(trace_id)
        return cls({name: min(ids) if len(ids) == 1 else None for name, ids in seen.items()})

    @classmethod
    def from_observations(cls, observations: pl.DataFrame) -> "People":
        """Routes make no links: their `user` is the tester's name already."""
        return cls.from_links(identity_links(observations))

    def person(self) -> pl.Expr:
        """A traceId, or the name of an uploader seen with none. Null when nobody is known."""
        return pl.coalesce("trace_id", renamed(pl.col("uploader"), self.trace_of))

    def names(self, given: Mapping[str, str]) -> dict[str, str]:
        """By traceId. A name given outright beats an uploader's, and the least of those wins."""
        uploaders = sorted(self.trace_of.items(), reverse=True)
        return {trace_id: name for name, trace_id in uploaders if trace_id} | dict(given)


def renamed(column: pl.Expr, names: Mapping[str, str | None]) -> pl.Expr:
    return column.replace(names) if names else column
