"""TypeAgent as a producer of routes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.resources import files

import polars as pl

from analytics.facts.derived import Tables, Update
from analytics.facts.producer import STEPS, Derived, Producer
from analytics.facts.refresh import rows_at_home
from analytics.strategies import Replayable
from analytics.typeagent import reading, requests
from analytics.typeagent.advice import TypeAgentAdvisor, needs
from analytics.typeagent.attribution import Attribution, untangled
from analytics.typeagent.carrying import carried_over
from analytics.typeagent.collisions.names import match_key
from analytics.typeagent.identity import identify
from analytics.typeagent.merging import merge_activity, merge_collisions, merge_received
from analytics.typeagent.observations import OBSERVATIONS, TABLE, observations_in, observe
from analytics.typeagent.people import links_in
from analytics.typeagent.settings import watches
from analytics.typeagent.strategies import STRATEGIES, caveats
from formats.records import Record
from formats.typeagent.vocabulary import (
    CLARIFY_STRATEGIES,
    CONTEXT_WEIGHT,
    KINDS,
    STATIC,
    TYPEAGENT,
)

# For each day, the fingerprint of the settings that its requests were given.
_ATTRIBUTED = "typeagent.attributed"


class TypeAgent(Producer, TypeAgentAdvisor):
    name = TYPEAGENT
    columns = reading.COLUMNS
    reach_days = 3  # a question that is asked on Friday can be answered on Monday
    notes = {  # noqa: RUF012
        TABLE: OBSERVATIONS,
        _ATTRIBUTED: pl.Schema({"day": pl.Int32, "fingerprint": pl.UInt64}),
    }
    points, startup_points = KINDS, (STATIC,)
    plan = files("analytics.typeagent") / "plan.toml"
    works_in_steps = uploader_is_user = True
    strategies = STRATEGIES
    action_key = staticmethod(match_key)

    def read(
        self, stored: Sequence[Record], update: Update
    ) -> tuple[pl.DataFrame, Sequence[Record]]:
        return reading.read_rows(stored), ()

    def derive(self, rows: pl.DataFrame, days: Collection[int], update: Update) -> Derived:
        events = identify(rows)
        collisions = requests.in_order(merge_collisions(events))
        asked = requests.requests_of(events, merge_received(events), collisions)
        attribution = self._observe(update, days, observe(events, collisions, asked))
        fingerprints = attribution.fingerprints()
        attributed = self._attributed(update) | {day: fingerprints.get(day, 0) for day in days}
        update.put(
            _ATTRIBUTED,
            pl.DataFrame(list(attributed.items()), self.notes[_ATTRIBUTED], orient="row"),
        )
        return Derived(
            requests.routes_of(events, attribution.apply(asked), collisions),
            requests.outcomes_of(events, asked),
        )

    def stale_days(self, update: Update) -> set[int]:
        """A late command, or learning who an uploader is, can change other days' settings."""
        if not (attributed := self._attributed(update)):
            return set()
        fingerprints = self._observe(update, (), OBSERVATIONS.to_frame()).fingerprints()
        return {day for day, used in attributed.items() if fingerprints.get(day, 0) != used}

    def _attributed(self, update: Update) -> dict[int, int]:
        return dict(update.scan(_ATTRIBUTED).collect().iter_rows())

    def _observe(self, update: Update, days: Collection[int], new: pl.DataFrame) -> Attribution:
        """Replaces these days' observations, and works out what follows from them all."""
        home, earlier = pl.col("home"), observations_in(update)
        kept = earlier.filter(~home.is_in(list(days)), home >= update.first_day)
        observations = pl.concat([kept, new], rechunk=True)
        attribution = Attribution(observations)

        def collisions_of(tangled: Collection[int]) -> pl.DataFrame:
            return merge_collisions(identify(rows_at_home(self, update, tangled)))

        if (finer := untangled(observations, attribution, collisions_of)) is not None:
            observations, attribution = finer, Attribution(finer)
        if days or len(kept) < len(earlier) or finer is not None:
            update.put(TABLE, observations)
        return attribution

    def carried_over(self, tables: Tables, cutoff: int, now: int) -> list[Record]:
        return carried_over(observations_in(tables), cutoff, now)

    def links(self, tables: Tables) -> Mapping[str, str | None]:
        return links_in(observations_in(tables))

    def watches(self, point: pl.Expr) -> pl.Expr:
        return watches(point)

    def agent(self, schema: pl.Expr) -> pl.Expr:
        """An agent can have several schemas, named `agent.part`."""
        return schema.str.split(".").list.first()

    def has_choice(self) -> pl.Expr:
        """It records picks only where they collided, and context-weight runs before a strategy."""
        is_contested = pl.col("collided") & (pl.col("point") != STATIC)
        return is_contested & (pl.col("strategy") != CONTEXT_WEIGHT)

    def is_pick(self) -> pl.Expr:
        """A clarify round is none. An OTel copy, which has no candidates, may be."""
        is_round = pl.col("chosen").is_null() & pl.col("candidate_details").is_not_null()
        return ~is_round

    def is_users_pick(self) -> pl.Expr:
        return pl.col("strategy").is_in(CLARIFY_STRATEGIES)

    def caveats(self, strategy: Replayable, points: Collection[str]) -> Iterable[str]:
        return caveats(strategy, points)

    def steps(self, rows: pl.DataFrame) -> pl.DataFrame:
        said = pl.concat_str(
            *("command", "argument", "action"),
            pl.col("success").replace_strict({True: "succeeded", False: "failed"}, default=None),
            pl.col("rating").replace({"up": "rated good", "down": "rated bad"}),
            "(" + pl.col("category").str.replace_all("-", " ") + ")",
            separator=" ",
            ignore_nulls=True,
        )
        return merge_activity(identify(rows)).with_columns(detail=said).select(STEPS.names())

    def needs(self, metric: str, point: str | None, requests: int) -> str | None:
        return needs(metric, point, requests)
