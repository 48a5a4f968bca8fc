"""The facts as analyses see them: lazy tables with an experiment and a tester on every row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from analytics.facts.catalog import SCHEMAS, Catalog, Partition, files_of
from analytics.facts.folder import DerivedFolder
from analytics.facts.observations import OBSERVATIONS, Seen, in_effect, saw
from analytics.facts.people import People, renamed
from analytics.plan.model import Plan
from formats.columns import is_a
from formats.routing import EXPERIMENT, UNTAGGED, CarriedSetting


@dataclass(frozen=True, eq=False)
class Facts:
    """Each table has the columns of its schema, and also:

    - `tester`: a name, a traceId, or `session <id>` where nobody is known; then `anonymous` is set.
    - `experiment`, except in `raw_events`.
    """

    plan: Plan
    collisions: pl.LazyFrame  # merging.COLLISIONS, and `diverged`
    requests: pl.LazyFrame  # requests.REQUESTS
    colliding: pl.LazyFrame  # requests.COLLIDING
    raw_events: pl.LazyFrame  # raw_events.RAW_EVENTS: every stored event, unmerged, at least once
    observations: pl.DataFrame = field(default_factory=OBSERVATIONS.to_frame)  # of all history
    source: "FactsOnDisk | None" = None

    @property
    def testers(self) -> dict[str, pl.Expr]:
        """`tester` and `anonymous`, for rows that have `trace_id`, `uploader` and `session_id`."""
        return self.source.testers if self.source else _testers(People({}), {})

    @property
    def setting_changes(self) -> pl.LazyFrame:
        """`tester`, `time`, `setting`, `point` and `value`, over all history."""
        changes = in_effect(self.observations.filter(saw(Seen.CHANGE, Seen.CARRIED_SETTING)))
        tester = self.testers["tester"]
        spelled = renamed(pl.col("value"), self.source.respelled if self.source else {})
        value = pl.when(pl.col("setting") == EXPERIMENT).then(spelled).otherwise("value")
        named = changes.lazy().drop_nulls("setting")
        return named.select("setting", "point", tester=tester, time="first", value=value).unique()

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
        """Narrows the tables that have an experiment."""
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


def _testers(people: People, names: Mapping[str, str]) -> dict[str, pl.Expr]:
    person = people.person()
    session = pl.format("session {}", pl.col("session_id").fill_null("unknown"))
    tester = pl.coalesce(renamed(person, people.names(names)), session)
    return {"tester": tester, "anonymous": person.is_null()}


class FactsOnDisk:
    """The plan and the names are applied here, so changing them needs no rebuild."""

    def __init__(
        self, folder: DerivedFolder[Catalog], catalog: Catalog, plan: Plan, names: Mapping[str, str]
    ) -> None:
        self._folder, self._plan = folder, plan
        self.partitions = list(catalog.partitions.values())
        self._observations = folder.scan(catalog.observations, OBSERVATIONS).collect()
        self.testers = _testers(People.from_observations(self._observations), names)
        tags = self._observations.filter(setting=EXPERIMENT)["value"].drop_nulls().unique()
        self.respelled = {tag: id_ for tag in tags if (id_ := plan.spelling(tag)) != tag}

    @cached_property
    def whole(self) -> Facts:
        return self.open(self.partitions)

    def open(self, partitions: Iterable[Partition]) -> Facts:
        partitions = list(partitions)
        experiment = renamed(pl.col("tag").fill_null(UNTAGGED), self.respelled)

        def table(name: str, **columns: pl.Expr) -> pl.LazyFrame:
            rows = self._folder.scan(files_of(partitions, name), SCHEMAS[name])
            return rows.with_columns(**self.testers, **columns)

        return Facts(
            self._plan,
            collisions=table("collisions", experiment=experiment, diverged=diverged()),
            requests=table("requests", experiment=experiment),
            colliding=table("colliding", experiment=experiment),
            raw_events=table("raw_events").filter(~is_a(CarriedSetting)),
            observations=self._observations,
            source=self,
        )
