"""A producer of routes. `analytics/producers.py` lists them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

import polars as pl

from analytics.facts.derived import Tables, Update
from analytics.plan.model import Plan
from analytics.routes import Columns
from analytics.strategies import STRATEGIES, Replayable
from formats import records
from formats.records import Record

# What is kept of every record, beside its producer's own columns.
RECORD: Columns = {
    "record_id": pl.UInt64,  # a hash of it
    "time": pl.Int64,
    "received_at": pl.Int64,
    "uploader": pl.String,
    "name": pl.String,  # the producer's own, to show to people
    "channel": pl.String,  # null for a record that is `carried_over`
    "user": pl.String,
    "session": pl.String,
    "request_id": pl.String,
    "text": pl.String,
    "rating": pl.String,
    "sees_ratings": pl.Boolean,  # had the user rated the request, this channel would tell
}
STEPS = pl.Schema(
    {
        "request_key": pl.UInt64,
        "time": pl.Int64,
        "name": pl.String,
        "action": pl.String,
        "success": pl.Boolean,
        "detail": pl.String,
    }
)

# So many records stay in the CPU's cache until their fields have become columns.
RECORDS_AT_ONCE = 1000


class Derived(NamedTuple):
    """With some columns of `routes.ROUTES` and of `routes.OUTCOMES`, and each row's `home`."""

    routes: pl.DataFrame
    outcomes: pl.DataFrame


class Producer(ABC):
    """Only `read` and `derive` have to be written."""

    name: str
    collection = records.Collection.EVENTS
    columns: Columns  # that `read` gives, beside those of `RECORD`
    # Above 0, rows have a `key`. Those that share it reach `derive` together if they are at most
    # so many days apart. Their `home` is the first one's day.
    reach_days = 0
    notes: Mapping[str, pl.Schema] = {}  # whole tables of its own, by name
    points: tuple[str, ...] = ()  # those that are known before any route has them
    startup_points: tuple[str, ...] = ()  # those among them that no request passes
    plan = files("analytics.plan") / "router.toml"  # to start a team's own from
    works_in_steps = False  # it logs a request and each of its collisions apart
    uploader_is_user = False  # an upload comes from one person's own assistant
    strategies = STRATEGIES  # how each is replayed on its routes
    action_key: Callable[[str], str] = staticmethod(
        str.casefold
    )  # the same for two names of one action

    @abstractmethod
    def read(
        self, stored: Sequence[Record], update: Update
    ) -> tuple[pl.DataFrame, Sequence[Record]]:
        """A row for each record of its own, and the other records."""

    @abstractmethod
    def derive(self, rows: pl.DataFrame, days: Collection[int], update: Update) -> Derived:
        """From all rows of these days, in any order and some of them twice."""

    def setting(self, plan: Plan) -> str | None:
        """What `read` needs of the plan, and finds in the catalog. A change derives all again."""
        return None

    def stale_days(self, update: Update) -> set[int]:
        """Those whose routes would come out differently, now that other days have changed."""
        return set()

    def carried_over(self, tables: Tables, cutoff: int, now: int) -> list[Record]:
        """Records to store before retention, so that the days which stay keep their figures."""
        return []

    def links(self, tables: Tables) -> Mapping[str, str | None]:
        """The user that an uploader stands for, or None where several share the name."""
        return {}

    def watches(self, point: pl.Expr) -> pl.Expr:
        """Of a request that passes every point: whether a collision there would have been seen."""
        return pl.lit(True)

    def agent(self, schema: pl.Expr) -> pl.Expr:
        return schema

    def has_choice(self) -> pl.Expr:
        """Of a route: whether the strategy under test had a say."""
        return pl.lit(True)

    def is_pick(self) -> pl.Expr:
        """Of such a route: whether a pick was made, be it known or not. Doing nothing is one."""
        return pl.lit(True)

    def is_users_pick(self) -> pl.Expr:
        return pl.lit(False)

    def caveats(self, strategy: Replayable, points: Collection[str]) -> Iterable[str]:
        """What a replay of the strategy at these points cannot show."""
        return ()

    def steps(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`STEPS`: what else happened to the requests, if it `works_in_steps`."""
        return STEPS.to_frame()

    def needs(self, metric: str, point: str | None, requests: int) -> str | None:
        """What would give the metric a sample, where its users can be told more than others."""
        return None


def record_columns(stored: Sequence[Record]) -> list[pl.Series]:
    """Those of `RECORD` that the store knows."""
    return [
        pl.Series("record_id", [record.id for record in stored], pl.Binary).hash(),
        pl.Series("time", [record.time for record in stored], pl.Int64),
        pl.Series("received_at", [record.received_at for record in stored], pl.Int64),
        pl.Series("uploader", [record.uploader for record in stored], pl.String),
    ]
