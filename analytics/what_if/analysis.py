"""What another strategy would have picked among the candidates that were recorded."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import polars as pl
from pydantic import Field

from analytics.collisions.candidates import without_scores
from analytics.collisions.names import ActionName, agent_of
from analytics.collisions.points import at_point
from analytics.collisions.replay import LLM_SELECT, Replayable, replay
from analytics.facts.tables import Facts
from analytics.figures.summary import known_experiment
from analytics.metrics.expressions import STATIC
from analytics.stats.rates import Rate, rate
from analytics.what_if.cases import CASE, Case, Effect, cases_of
from analytics.what_if.flips import FLIP, Flip, flips_of
from analytics.what_if.implicit_labels import wishes_of
from analytics.what_if.ordering import best_order
from formats.result import Result

CONTEXT_WEIGHT = "context-weight"

_NEEDS = "collision events with candidates and their counters, which OTel copies lack"

Picks = dict[Case, ActionName]


class PointDivergence(Result):
    kind: str
    divergence: Rate


class Agent(Result):
    name: str
    events: int = Field(description="Events that have it among their candidates")


class Suggestion(Result):
    priority: list[str]
    divergence: Rate
    effect: Effect


class WhatIf(Result):
    experiment: str | None = Field(description="Null for all experiments together")
    strategy: Replayable
    priority: list[str]
    divergence: Rate = Field(description="Replayed events whose pick differs from first-match's")
    not_replayable: int = Field(description="Static events, and those that lack what is needed")
    context_weight: int = Field(description="Events of context-weight, which are never replayed")
    points: list[PointDivergence]
    flips: list[Flip] = Field(description="The most events first")
    effect: Effect
    suggestion: Suggestion | None = Field(
        description="Null unless an order fixes more than it breaks"
    )
    agents: list[Agent] = Field(description="The given order, then the others by recorded rank")
    warnings: list[str]


def what_if(
    facts: Facts,
    experiment: str | None,
    strategy: Replayable,
    priority: tuple[str, ...] = (),
    kind: str | None = None,
    since: int | None = None,
    until: int | None = None,
) -> WhatIf:
    experiment = experiment and known_experiment(facts, experiment)
    events = facts.of(experiment).between(since, until).collisions.filter(at_point(facts, kind))
    events = events.with_columns(without_scores())
    weighed = pl.col("strategy") == CONTEXT_WEIGHT
    usable = ~weighed & (pl.col("kind") != STATIC) & (pl.col("candidates") != "[]")
    total, context_weight = events.select(pl.len(), weighed.sum()).collect().row(0)
    cases = cases_of(events.filter(usable), wishes_of(facts, events).filter(usable))
    picks = _picks(cases, strategy, priority)
    divergence = _divergence(picks)
    result = WhatIf(
        experiment=experiment,
        strategy=strategy,
        priority=list(priority),
        divergence=divergence,
        not_replayable=total - context_weight - divergence.of,
        context_weight=context_weight,
        points=_points(picks),
        flips=flips_of(_flipped(events.filter(usable), picks)),
        effect=_effect(picks),
        suggestion=_suggestion(cases),
        agents=_agents(cases, priority),
        warnings=[],
    )
    planned = facts.plan.find(experiment) if experiment else None
    result.warnings += _warnings(result, kind or (planned.point if planned else None))
    return result


def _picks(cases: Iterable[Case], strategy: Replayable, order: Sequence[str]) -> Picks:
    return {
        case: pick
        for case in cases
        if (pick := replay(strategy, case.kind, case.candidates, order))
    }


def _divergence(picks: Picks) -> Rate:
    hits = sum(case.events for case, pick in picks.items() if pick != case.first_match)
    return rate(hits, sum(case.events for case in picks), _NEEDS)


def _points(picks: Picks) -> list[PointDivergence]:
    return [
        PointDivergence(
            kind=kind,
            divergence=_divergence({case: picks[case] for case in picks if case.kind == kind}),
        )
        for kind in sorted({case.kind for case in picks})
    ]


def _effect(picks: Picks) -> Effect:
    return Effect(**sum((case.effect(picks[case]) for case in picks if case.wishes), Counter()))


def _flipped(events: pl.LazyFrame, picks: Picks) -> pl.LazyFrame:
    """The events that would diverge, as though they had."""
    replayed = {f"replayed_{column}": column for column in FLIP}
    flips = pl.LazyFrame(
        [
            (*case.key, *case.first_match, *pick)
            for case, pick in picks.items()
            if pick != case.first_match
        ],
        schema=dict.fromkeys([*CASE, *replayed], pl.String),
        orient="row",
    )
    return events.join(flips, on=CASE, nulls_equal=True).drop(FLIP).rename(replayed)


def _suggestion(cases: Sequence[Case]) -> Suggestion | None:
    order = best_order(cases)
    picks = _picks(cases, "priority", order)
    effect = _effect(picks)
    if effect.fixed <= effect.broken:
        return None
    return Suggestion(priority=list(order), divergence=_divergence(picks), effect=effect)


def _agents(cases: Iterable[Case], order: Sequence[str]) -> list[Agent]:
    events: Counter[str] = Counter()
    ranks: dict[str, float] = {}
    for case in cases:
        events.update(dict.fromkeys(case.agents, case.events))
        for each in case.candidates:
            if each.priority_rank is not None:
                agent = agent_of(each.schema_name)
                ranks[agent] = min(ranks.get(agent, each.priority_rank), each.priority_rank)
    others = sorted(events.keys() - order, key=lambda name: (ranks.get(name, float("inf")), name))
    return [Agent(name=name, events=events[name]) for name in (*order, *others)]


def _warnings(result: WhatIf, point: str | None) -> Iterator[str]:
    kinds = {each.kind for each in result.points}
    if result.strategy == "score-rank" and LLM_SELECT in (point, *kinds):
        yield "On llmSelect, score-rank is the same code as first-match: it cannot diverge there."
    elif point == STATIC:
        yield "Static collisions are found at start-up and nothing is picked: they cannot diverge."
    elif result.divergence.of and not result.divergence.hits:
        yield (
            "No replayed event diverges: on traffic like this, the experiment would show nothing "
            "that first-match does not."
        )
    if result.strategy == "priority" and LLM_SELECT in kinds:
        yield "On llmSelect the pick is only where translation starts: the action may yet differ."
    seen = {each.name.casefold(): each.name for each in result.agents if each.events}
    for name in [each.name for each in result.agents if seen and not each.events]:
        meant = seen.get(agent_of(name).casefold())
        hint = f" Did you mean {meant}?" if meant else ""
        yield f"No candidate is of an agent named {name}, so its place changes nothing.{hint}"
