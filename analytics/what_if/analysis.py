"""What another strategy would have picked among the candidates that were recorded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl
from pydantic import Field

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.review.comparison import comparison_of
from analytics.review.gain import Gain
from analytics.review.labels import read_labels
from analytics.review.picks import (
    Selection,
    has_choice,
    is_context_weight,
    picked_events,
    selected_events,
    without_scores,
)
from analytics.stats.rates import Rate, rate
from analytics.typeagent.collisions.replay import Replayable, agent_of, decode_candidates
from analytics.what_if.flips import Flip, flips_of
from analytics.what_if.implicit_labels import Effect, effect_of, implicit_labels, with_changes
from analytics.what_if.suggestion import Suggestion, suggest
from formats.result import Result
from formats.typeagent.vocabulary import LLM_SELECT, STATIC, TYPEAGENT

_NEEDS = "collision events that can be replayed"


class PointDivergence(Result):
    kind: str
    divergence: Rate


class Agent(Result):
    name: str
    events: int = Field(description="Events that have it among their candidates")


class Replay(Result):
    """The part of a what-if that no label changes."""

    experiment: str | None = Field(description="Null for all experiments together")
    strategy: Replayable
    priority: list[str]
    divergence: Rate = Field(description="Replayed events whose pick differs from first-match's")
    not_replayable: int = Field(description="Static events, and those that lack what is needed")
    context_weight: int = Field(description="Events of context-weight, which are never replayed")
    why_empty: str | None = Field(description="Where nothing was replayed: why, and what to do")
    points: list[PointDivergence]
    flips: list[Flip] = Field(description="The most events first")
    effect: Effect = Field(description="By ratings and clarify picks")
    agents: list[Agent] = Field(description="The given order, then the others by recorded rank")
    warnings: list[str]


class WhatIf(Replay):
    gain: Gain = Field(description="By labels")
    suggestion: Suggestion | None = Field(
        description="Null unless an order fixes more than it breaks"
    )


def what_if(workspace: Workspace, selection: Selection) -> WhatIf:
    labels = read_labels(workspace.store)
    return WhatIf(
        **dict(workspace.ask(_replay, selection)),
        gain=workspace.ask(comparison_of, selection).gain(labels),
        suggestion=workspace.ask(suggest, replace(selection, strategy=None, priority=()), labels),
    )


def points_seen(facts: Facts) -> list[str]:
    return (
        facts.collisions.select(kind="point").unique().sort("kind").collect().to_series().to_list()
    )


def _replay(facts: Facts, selection: Selection) -> Replay:
    experiment = selection.experiment and facts.known(selection.experiment)
    recorded, events = selected_events(facts, selection), picked_events(facts, selection)
    diverged = pl.col("diverged")
    points, changes = pl.collect_all(
        [
            events.group_by("kind")
            .agg(
                events=pl.len(),
                context_weight=is_context_weight().sum(),
                of=diverged.count(),
                hits=diverged.sum(),
                typeagent=(pl.col("producer") == TYPEAGENT).any(),
            )
            .sort("kind"),
            with_changes(events, implicit_labels(facts, recorded)).group_by("change").len(),
        ]
    )
    total, context_weight, of, hits = (
        int(points[name].sum()) for name in ("events", "context_weight", "of", "hits")
    )
    result = Replay(
        experiment=experiment,
        strategy=selection.strategy,
        priority=list(selection.priority),
        divergence=rate(hits, of, _NEEDS),
        not_replayable=total - context_weight - of,
        context_weight=context_weight,
        why_empty=None if of else _why_empty(facts, selection, recorded),
        points=[
            PointDivergence(kind=row["kind"], divergence=rate(row["hits"], row["of"], _NEEDS))
            for row in points.filter(pl.col("of") > 0).iter_rows(named=True)
        ],
        flips=flips_of(events.filter(diverged)),
        effect=effect_of(changes.iter_rows()),
        agents=_agents(recorded, selection.priority),
        warnings=[],
    )
    planned = facts.plan.find(experiment) if experiment else None
    point = selection.kind or (planned.point if planned else None)
    is_typeagent = points.is_empty() or points["typeagent"].any()
    result.warnings += _warnings(result, point, is_typeagent=is_typeagent)
    return result


def _why_empty(facts: Facts, selection: Selection, events: pl.LazyFrame) -> str:
    def has_any(rows: pl.LazyFrame) -> bool:
        return not rows.select("id").head(1).collect().is_empty()

    whose = selection.experiment or "The data"
    if not has_any(facts.collisions):
        return "No collision has arrived yet. Import or send some events first."
    if not has_any(selected_events(facts, Selection(selection.experiment))):
        return f"{whose} has no collisions yet. Replay its baseline, or all experiments."
    if not has_any(selected_events(facts, replace(selection, since=None, until=None))):
        return f"{whose} has no collisions at {selection.kind}. Choose another point."
    if not has_any(events):
        return "No collision falls in this time range. Widen it."
    if not has_any(events.filter(~is_context_weight(), pl.col("kind") != STATIC)):
        return "No strategy picks in static or context-weight events. Choose other traffic."
    if not has_any(events.filter(has_choice())):
        return "These events have no candidates, as OTel copies do not. Ship the testers' files."
    if selection.strategy == "priority":
        return "These candidates have no recorded rank. Put one of their agents in the order."
    return "These candidates lack the scores or counters that score-rank reads. Try priority."


def _agents(events: pl.LazyFrame, order: Sequence[str]) -> list[Agent]:
    counts: Counter[str] = Counter()
    ranks: dict[str, float] = {}
    lists = events.filter(has_choice()).group_by("producer", without_scores()).len().collect()
    for producer, text, count in lists.iter_rows():
        ranked = [
            (agent_of(each.schema_name, producer), each.priority_rank)
            for each in decode_candidates(text)
        ]
        counts.update({agent: count for agent, _ in ranked})
        for agent, rank in ranked:
            if rank is not None:
                ranks[agent] = min(ranks.get(agent, rank), rank)
    others = sorted(counts.keys() - order, key=lambda name: (ranks.get(name, float("inf")), name))
    return [Agent(name=name, events=counts[name]) for name in (*order, *others)]


def _warnings(result: Replay, point: str | None, *, is_typeagent: bool) -> Iterator[str]:
    kinds = {each.kind for each in result.points}
    if is_typeagent and result.strategy == "score-rank" and LLM_SELECT in (point, *kinds):
        yield "On llmSelect, score-rank is the same code as first-match: it cannot diverge there."
    elif point == STATIC:
        yield "Static collisions are found at start-up and nothing is picked: they cannot diverge."
    elif result.divergence.of and not result.divergence.hits:
        yield (
            "No replayed event diverges: on traffic like this, the experiment would show nothing "
            "that first-match does not."
        )
    if is_typeagent and result.strategy == "priority" and LLM_SELECT in kinds:
        yield "On llmSelect the pick is only where translation starts: the action may yet differ."
    seen = {each.name.casefold(): each.name for each in result.agents if each.events}
    for name in [each.name for each in result.agents if seen and not each.events]:
        typed = name.casefold()
        guesses = (typed, typed.rpartition(".")[0], typed.partition(".")[0])
        meant = next((seen[each] for each in guesses if each in seen), None)
        hint = f" Did you mean {meant}?" if meant else ""
        yield f"No candidate is of an agent named {name}, so its place changes nothing.{hint}"
