"""Which stored routes are compared, and with which picks."""

from dataclasses import dataclass

import polars as pl

from analytics.compare.preferences import Preferences
from analytics.facts.producer import Producer
from analytics.facts.tables import Facts
from analytics.figures import tallies
from analytics.figures.names import at_point
from analytics.routes import schema_of
from analytics.strategies import Replayable


@dataclass(frozen=True)
class Selection:
    experiment: str | None = None  # None pools them all
    strategy: Replayable | None = None  # None takes the picks that were made
    priority: tuple[str, ...] = ()
    kind: str | None = None
    since: int | None = None
    until: int | None = None
    preferences: Preferences | None = None  # once that strategy has been fitted
    kind_is_planned: bool = False  # nobody asked to leave out the other points

    def narrow(self, facts: Facts) -> Facts:
        """Raises `NotFound` for an unknown experiment or point."""
        own = facts.of(self.experiment and facts.known(self.experiment))
        own = own.between(self.since, self.until)
        return own if self.kind is None else own.where(at_point(facts, self.kind))

    @property
    def new_name(self) -> str:
        name = self.experiment or "all experiments"
        if self.strategy is None:
            return name
        return " ".join(filter(None, (self.strategy, ",".join(self.priority), "on", name)))


def with_a_choice(facts: Facts, routes: pl.LazyFrame) -> pl.LazyFrame:
    return routes.filter(facts.by_producer(lambda producer: producer.has_choice()))


def with_agents(facts: Facts, routes: pl.DataFrame) -> pl.DataFrame:
    def agents(producer: Producer) -> pl.Expr:
        return pl.col("candidates").list.eval(producer.agent(schema_of(pl.element())))

    present = [facts.producer(name) for name in routes["producer"].unique().to_list() or [None]]
    return routes.with_columns(
        agents=pl.coalesce(
            pl.when(pl.col("producer") == one.name).then(agents(one)) for one in present
        )
    )


def replayed(facts: Facts, routes: pl.DataFrame, selection: Selection) -> pl.DataFrame:
    """As though its strategy had picked. `chosen` is null where that cannot be told."""
    assert selection.strategy is not None
    parts, order = [routes.clear()], selection.priority
    for (name,), own in routes.partition_by("producer", as_dict=True).items():
        if selection.preferences:
            picks = selection.preferences.picks(own)
        else:
            rows = with_agents(facts, own) if order else own
            picks = facts.producer(name).strategies[selection.strategy](rows, order)
        parts.append(own.with_columns(chosen=picks))
    first = pl.coalesce("first_match", pl.col("candidates").list.first())
    return pl.concat(parts).with_columns(first_match=first)


def experiments_to_compare(facts: Facts) -> list[str]:
    """Those in which a pick differed, the latest first, or else those that name an old pick."""
    found = facts.daily(_tally_differences).group_by("experiment").agg(pl.max("differs", "day"))
    found = found.filter("differs") if found["differs"].any() else found
    return found.sort("day", "experiment", descending=[True, False])["experiment"].to_list()


def has_routes_at(facts: Facts, experiment: str, point: str) -> bool:
    return not facts.of(experiment).daily(tallies.counts).filter(point=point).is_empty()


def _tally_differences(facts: Facts) -> pl.DataFrame:
    differs = pl.col("shadow") | pl.col("diverged").fill_null(False)
    routes = with_a_choice(facts, facts.routes).filter(differs | pl.col("states_first_match"))
    return routes.group_by("day", "experiment").agg(differs=differs.any()).collect()
