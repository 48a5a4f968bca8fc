"""TypeAgent's strategies, replayed on recorded candidates."""

from collections.abc import Sequence
from typing import Literal

from analytics.collisions.names import ActionName, agent_of
from formats.routing import Candidate

Replayable = Literal["score-rank", "priority"]

GRAMMAR_MATCH, LLM_SELECT = "grammarMatch", "llmSelect"


def name_of(candidate: Candidate) -> ActionName:
    return candidate.schema_name, candidate.action_name


def replay(
    strategy: Replayable, kind: str, candidates: Sequence[Candidate], order: Sequence[str]
) -> ActionName | None:
    """What the strategy would pick. None where the event lacks a counter that it reads."""
    if strategy == "priority":
        return by_priority(candidates, order)
    if kind == LLM_SELECT:
        return name_of(candidates[0])  # there, score-rank is the same code as first-match
    return _by_score(candidates, order) if kind == GRAMMAR_MATCH else None


def by_priority(candidates: Sequence[Candidate], order: Sequence[str]) -> ActionName | None:
    """The agents in the given order, then the others by their recorded rank."""
    if listed := [each for each in candidates if agent_of(each.schema_name) in order]:
        return name_of(min(listed, key=lambda each: order.index(agent_of(each.schema_name))))
    ranks = [each.priority_rank for each in candidates if each.priority_rank is not None]
    return name_of(candidates[ranks.index(min(ranks))]) if len(ranks) == len(candidates) else None


def _by_score(candidates: Sequence[Candidate], order: Sequence[str]) -> ActionName | None:
    scores = []
    for each in candidates:
        matched, required, wild = (
            each.matched_count,
            each.non_optional_count,
            each.wildcard_char_count,
        )
        if matched is None or required is None or wild is None:
            return None
        scores.append((matched, required, -wild))
    best = max(scores)
    tied = [each for each, score in zip(candidates, scores, strict=True) if score == best]
    return name_of(tied[0]) if len(tied) == 1 else by_priority(tied, order)
