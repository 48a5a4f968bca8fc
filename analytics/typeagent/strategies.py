"""TypeAgent's strategies, replayed on the counters and ranks that it records."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

import msgspec
import polars as pl

from analytics.strategies import Replayable, Strategy
from analytics.typeagent.collisions.names import agent_of
from formats.routing import full_name
from formats.typeagent.events import Candidate
from formats.typeagent.vocabulary import GRAMMAR_MATCH, LLM_SELECT, STATIC

Choose = Callable[[str, Sequence[Candidate], Sequence[str]], Candidate | None]

_decode = msgspec.json.Decoder(list[Candidate]).decode


def _by_priority(
    point: str, candidates: Sequence[Candidate], order: Sequence[str]
) -> Candidate | None:
    """The agents in the given order. After them, it goes by its recorded ranks."""
    agents = [agent_of(candidate.schema_name) for candidate in candidates]
    for agent in order:
        if agent in agents:
            return candidates[agents.index(agent)]
    ranks = [one.priority_rank for one in candidates if one.priority_rank is not None]
    return candidates[ranks.index(min(ranks))] if len(ranks) == len(candidates) else None


def _by_score(
    point: str, candidates: Sequence[Candidate], order: Sequence[str]
) -> Candidate | None:
    if point != GRAMMAR_MATCH:
        return candidates[0] if point == LLM_SELECT else None
    scores = []
    for one in candidates:
        matched, required, wild = one.matched_count, one.non_optional_count, one.wildcard_char_count
        if matched is None or required is None or wild is None:
            return None
        scores.append((matched, required, -wild))
    best = max(scores)
    tied = [one for one, score in zip(candidates, scores, strict=True) if score == best]
    return tied[0] if len(tied) == 1 else _by_priority(point, tied, order)


def _replayed(choose: Choose, routes: pl.DataFrame, order: Sequence[str]) -> pl.Series:
    """Candidates repeat a great deal, and each list is replayed once."""
    rows = routes.select("point", "candidate_details")
    distinct = rows.drop_nulls().unique()
    chosen = (
        choose(point, candidates, order) if (candidates := _decode(details)) else None
        for point, details in distinct.iter_rows()
    )
    names = [one and full_name(one.schema_name, one.action_name) for one in chosen]
    picks = distinct.with_columns(pick=pl.Series(names, dtype=pl.String))
    return rows.join(picks, on=rows.columns, how="left", maintain_order="left")["pick"]


STRATEGIES: Mapping[Replayable, Strategy] = {
    "score-rank": partial(_replayed, _by_score),
    "priority": partial(_replayed, _by_priority),
}


def caveats(strategy: Replayable, points: Collection[str]) -> Iterator[str]:
    if strategy == "preferences":
        yield "TypeAgent reads preferences under preference-clarify, and asks where there is none."
    if LLM_SELECT in points:
        if strategy == "score-rank":
            yield "On llmSelect, score-rank is the same code as first-match: it cannot diverge."
        else:
            yield "On llmSelect the pick is only where translation starts: the action may differ."
    if STATIC in points:
        yield "Static collisions are found at start-up and nothing is picked: they cannot diverge."
