"""How testers have set their assistants, and what that shows of the experiment that each is on."""

import polars as pl

from analytics.facts.people import renamed
from analytics.facts.tables import Facts
from analytics.plan.model import PlannedExperiment
from analytics.typeagent.observations import Seen, in_effect, observations_in, saw
from formats.routing import FIRST_MATCH
from formats.typeagent.vocabulary import (
    CONTEXT_WEIGHT,
    DETECT,
    EMIT,
    EXPERIMENT,
    LLM_SELECT,
    OFF,
    STATIC,
    STRATEGY,
    TYPEAGENT,
)


def switched_on(switch: pl.Expr) -> pl.Expr:
    return ~pl.col("switched_off").str.split(" ").list.contains(switch)


def watches(point: pl.Expr) -> pl.Expr:
    """Whether a collision at this point in a request would have been detected and reported."""
    return (point != STATIC) & switched_on(pl.lit(EMIT)) & switched_on(point)


def can_diverge(planned: PlannedExperiment) -> bool:
    """For llmSelect, score-rank is the same code as first-match."""
    same_code = (planned.point, planned.strategy) == (LLM_SELECT, "score-rank")
    return planned.strategy != FIRST_MATCH and not same_code


def changes(facts: Facts) -> pl.LazyFrame:
    """`tester`, `time`, `setting`, `point` and `value`, since the window began."""
    observations = observations_in(facts.source.tables)
    rows = in_effect(observations.filter(saw(Seen.CHANGE, Seen.CARRIED_SETTING)))
    value, of_tag = pl.col("value"), pl.col("setting") == EXPERIMENT
    tags = rows.filter(of_tag)["value"].drop_nulls().unique()
    spelled = renamed(value, {tag: facts.plan.spelling(tag) for tag in tags})
    return (
        rows.lazy()
        .filter(pl.col("setting").is_not_null(), pl.col("first") >= (facts.since or 0))
        .select(
            "setting",
            "point",
            tester=facts.source.people.columns()["tester"],
            time="first",
            value=pl.when(of_tag).then(spelled).otherwise(value),
        )
        .unique()
    )


def signs(facts: Facts, planned: PlannedExperiment) -> pl.LazyFrame:
    """Each moment that shows whether a tester is on the experiment."""
    tagged, strategy = pl.col("experiment") == planned.id, pl.col("strategy")
    own = facts.where(pl.col("producer") == TYPEAGENT)
    collisions = own.collisions.filter(strategy != CONTEXT_WEIGHT, point=planned.point)
    commands, value = changes(facts).drop_nulls("value"), pl.col("value")
    if planned.strategy == FIRST_MATCH or planned.point == STATIC:
        found = [
            collisions.with_columns(on=tagged),
            own.requests.with_columns(on=tagged & switched_on(pl.lit(planned.point))),
            commands.filter(setting=DETECT, point=planned.point, value=OFF).with_columns(on=False),
            commands.filter(setting=EXPERIMENT).with_columns(on=value == planned.id),
        ]
    else:
        # A TypeAgent keeps its strategy whatever its tag, so only the strategy shows a rollback.
        experiments = facts.plan.experiments
        alike = [
            one.id
            for one in experiments
            if (one.point, one.strategy) == (planned.point, planned.strategy)
        ]
        strayed = (strategy == planned.strategy) & ~pl.col("experiment").is_in(alike)
        known = [FIRST_MATCH, *(one.strategy for one in experiments)]
        set_strategy = commands.filter(setting=STRATEGY, point=planned.point)
        found = [
            collisions.with_columns(on=(tagged & (strategy != FIRST_MATCH)) | strayed),
            # Commands are logged before they are checked, and one with a typo changed nothing.
            set_strategy.filter(value.is_in(known)).with_columns(on=value == planned.strategy),
        ]
    return pl.concat(rows.select("tester", "time", "on") for rows in found)
