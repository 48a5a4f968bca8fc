"""The facts as analyses see them: lazy tables whose rows have a tester and a day."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from analytics.facts.daily import DailyCache, spans
from analytics.facts.derived import Segment, Tables
from analytics.facts.matching import with_endings
from analytics.facts.people import People, renamed
from analytics.facts.producer import RECORD, Producer
from analytics.plan.model import Plan
from analytics.routes import diverged, is_request
from formats.errors import NotFound

Starts = tuple[tuple[str, int], ...]  # the experiments whose run was started, and when

_time = pl.col("time")
_NEVER = 2**62


class Source:
    """The plan and the names are applied on reading, so changing them needs no rebuild."""

    def __init__(
        self,
        tables: Tables,
        producers: Sequence[Producer],
        plan: Plan,
        names: Mapping[str, str],
        cache: DailyCache,
    ) -> None:
        self.tables, self.producers, self.cache = tables, producers, cache
        links = {name: user for one in producers for name, user in one.links(tables).items()}
        self.people = People(links, names)
        tags = tables.scan("tags").collect()["experiment"].to_list()
        self.plan = plan.fitted_to(Facts(self).producers_with_data(), tags)
        ids = {planned.id.casefold(): planned.id for planned in self.plan.experiments}
        self.respelled = {tag: id_ for tag in tags if (id_ := ids.get(tag.casefold(), tag)) != tag}
        self.days = cache.days_of(Facts(self))

    def segments(self) -> Iterable[Segment]:
        names = ("routes", "outcomes", *(producer.name for producer in self.producers))
        return (segment for name in names for segment in self.tables.segments(name))


@dataclass(frozen=True, eq=False)
class Facts:
    source: Source
    since: int | None = None
    until: int | None = None
    experiment: str | None = None
    starts: Starts = ()
    as_of: int | None = None  # outcomes from then on are not known yet
    conditions: tuple[pl.Expr, ...] = ()

    @property
    def plan(self) -> Plan:
        return self.source.plan

    @cached_property
    def routes(self) -> pl.LazyFrame:
        """`routes.ROUTES`, one for each request and point. See `_shown` for the other columns."""
        return self._shown(self._stored_routes().filter("final"))

    @cached_property
    def collisions(self) -> pl.LazyFrame:
        """The routes that collided, and any collisions before them, each at its own time."""
        rows = self._stored_routes().filter("collided")
        return self._shown(rows.with_columns(time="picked_at", experiment="picked_in"))

    @property
    def requests(self) -> pl.LazyFrame:
        """One route for each request that was received."""
        return self.routes.filter("received", is_request())

    @cached_property
    def outcomes(self) -> pl.LazyFrame:
        """`routes.OUTCOMES`. Only the window narrows them."""
        return self._in_window(self._scan("outcomes"))

    @cached_property
    def records(self) -> pl.LazyFrame:
        """`producer.RECORD`, of every stored one, at least once. Only the window narrows them."""
        rows = pl.concat(
            self._scan(producer.name).select(*RECORD, "home", producer=pl.lit(producer.name))
            for producer in self.source.producers
        )
        return self._in_window(rows.drop_nulls("channel"))

    def between(self, since: int | None, until: int | None) -> "Facts":
        """`since` is inclusive and `until` exclusive."""
        starts, ends = (self.since, since), (self.until, until)
        return replace(
            self,
            since=max((time for time in starts if time is not None), default=None),
            until=min((time for time in ends if time is not None), default=None),
        )

    def in_parts(self, rows: int) -> Iterator["Facts"]:
        """Runs of whole days that are read from about so many rows each. There is at least one."""
        for since, until in list(spans(self.source.days, rows)) or [(0, 0)]:
            yield self.between(since, until)

    def at_the_time(self, until: int | None) -> "Facts":
        """Unlike a window, it also forgets what later became of a request, such as its rating."""
        return self if until is None else replace(self.between(None, until), as_of=until)

    def of(self, experiment: str | None) -> "Facts":
        return self if experiment is None else replace(self, experiment=experiment)

    def in_runs(self, starts: Starts) -> "Facts":
        return replace(self, starts=starts)

    def where(self, *conditions: pl.Expr) -> "Facts":
        return replace(self, conditions=(*self.conditions, *conditions))

    def daily(self, tally: Callable[..., pl.DataFrame], *args: Hashable) -> pl.DataFrame:
        """`tally(facts, *args)`, worked out again only for the days that have changed.

        Its rows have a `day`, and each day's depend on that day alone. Those of one experiment
        depend on that experiment alone, if they have one. It reads the plan only through `args`.
        """
        if self.conditions:
            return tally(self, *args)

        def tallied(since: int | None) -> pl.DataFrame:
            whole = Facts(self.source, as_of=self.as_of).between(self.since, self.until)
            return self.source.cache.rows(
                whole.between(since, None), (tally, args), lambda days: tally(days, *args)
            )

        starts = dict(self.starts)
        if self.experiment is not None:
            return tallied(starts.get(self.experiment)).filter(experiment=self.experiment)
        if not starts:
            return tallied(None)
        runs = [tallied(since).filter(experiment=id_) for id_, since in self.starts]
        return pl.concat([tallied(None).filter(~pl.col("experiment").is_in(list(starts))), *runs])

    def producer(self, name: str | None, point: str | None = None) -> Producer:
        """The one of that name, or else the likeliest for the point."""
        producers = self.source.producers
        named = (producer for producer in producers if producer.name == name)
        at_point = (producer for producer in producers if point in producer.points)
        return next(named, None) or next(at_point, producers[0])

    def producers_with_data(self) -> frozenset[str]:
        """Those that have a stored record, whatever the window."""
        names = (producer.name for producer in self.source.producers)
        return frozenset(name for name in names if self.source.tables.segments(name))

    def action_key(self, producers: Iterable[str]) -> Callable[[str], str]:
        """The same for two names of one action. A producer's own rule is for its data alone."""
        names = set(producers)
        return self.producer(*names).action_key if len(names) == 1 else str.casefold

    def by_producer(self, expression: Callable[[Producer], pl.Expr]) -> pl.Expr:
        """For each row, what its own producer makes of it."""
        return pl.coalesce(
            pl.when(pl.col("producer") == producer.name).then(expression(producer))
            for producer in self.source.producers
        )

    def watches(self, point: pl.Expr) -> pl.Expr:
        """Whether a request's collision at this point would have been seen."""
        everywhere = self.by_producer(lambda producer: producer.watches(point))
        passes_all = pl.col("switched_off").is_not_null()
        return pl.when(passes_all).then(everywhere).otherwise(pl.col("point") == point)

    def known(self, experiment: str) -> str:
        """Its id, spelled as the plan does. Raises `NotFound` unless the plan or data has it."""
        if planned := self.plan.find(experiment):
            return planned.id
        own = self.of(experiment)
        rows = pl.concat(table.select("id").head(1) for table in (own.routes, own.collisions))
        if rows.collect().is_empty():
            raise NotFound(f"neither the plan nor the data has an experiment {experiment!r}")
        return experiment

    def _scan(self, table: str) -> pl.LazyFrame:
        return self.source.tables.scan(table, self.since, self.until)

    def _stored_routes(self) -> pl.LazyFrame:
        routes = self._scan("routes")
        if self.as_of is None:
            return routes
        went_on = (pl.col("settled_at") >= self.as_of).fill_null(False)
        outcomes = self.source.tables.scan("outcomes", None, self.as_of).filter(_time < self.as_of)
        open_ = routes.filter(went_on, _time < self.as_of).collect()
        if open_.is_empty():
            return routes
        own = outcomes.filter(pl.col("request_key").is_in(open_["request_key"].implode()))
        return pl.concat([routes.filter(~went_on), with_endings(open_.lazy(), own)])

    def _in_window(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        if self.since is not None:
            rows = rows.filter(_time >= self.since)
        if self.until is not None:
            rows = rows.filter(_time < self.until)
        day = _time.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(self.plan.time_zone)
        return rows.with_columns(**self.source.people.columns(), day=day.dt.date())

    def _shown(self, routes: pl.LazyFrame) -> pl.LazyFrame:
        """Adds `tester`, `anonymous`, `day`, `diverged`, `resolved`, `loops` and `voter`.

        A voter is a tester who is known to be one person.
        """
        personal = [one.name for one in self.source.producers if one.uploader_is_user]
        is_person = pl.col("user").is_not_null() | pl.col("producer").is_in(personal)
        rows = self._in_window(routes).with_columns(
            experiment=renamed(pl.col("experiment"), self.source.respelled),
            diverged=diverged(),
            resolved=(pl.col("resolved_at") < (self.as_of or _NEVER)).fill_null(False),
            loops=(pl.col("looped_at") < (self.as_of or _NEVER)).fill_null(False),
            voter=pl.when(is_person).then("tester"),
        )
        if self.experiment is not None:
            rows = rows.filter(experiment=self.experiment)
        if self.starts:
            rows = rows.filter(_time >= by_experiment(dict(self.starts), pl.Int64).fill_null(0))
        return rows.filter(*self.conditions) if self.conditions else rows


def by_experiment(values: Mapping[str, object], dtype: type[pl.DataType]) -> pl.Expr:
    """Each row's experiment's value, or null."""
    if not values:
        return pl.lit(None, dtype)
    return pl.col("experiment").replace_strict(values, default=None, return_dtype=dtype)
