"""Strategies, replayed on recorded candidates."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from analytics.typeagent.collisions.names import ActionName
from formats.typeagent.events import Candidate
from formats.typeagent.vocabulary import GRAMMAR_MATCH, LLM_SELECT, TYPEAGENT

Replayable = Literal["score-rank", "priority"]

decode_candidates = msgspec.json.Decoder(list[Candidate]).decode


def agent_of(schema: str, producer: str) -> str:
    return schema.partition(".")[0] if producer == TYPEAGENT else schema


def name_of(candidate: Candidate) -> ActionName:
    return candidate.schema_name, candidate.action_name


def replay(
    strategy: Replayable,
    producer: str,
    kind: str,
    candidates: Sequence[Candidate],
    order: Sequence[str],
) -> ActionName | None:
    """What the strategy would pick. None where the event lacks a number that it reads."""
    if strategy == "priority":
        return by_priority(producer, candidates, order)
    if producer != TYPEAGENT:
        return _by_score(candidates)
    if kind == LLM_SELECT:
        return name_of(candidates[0])  # there, score-rank is the same code as first-match
    return _by_counters(candidates, order) if kind == GRAMMAR_MATCH else None


def by_priority(
    producer: str, candidates: Sequence[Candidate], order: Sequence[str]
) -> ActionName | None:
    """The agents in the given order. After them, TypeAgent goes by its recorded ranks."""
    agents = [agent_of(each.schema_name, producer) for each in candidates]
    for agent in order:
        if agent in agents:
            return name_of(candidates[agents.index(agent)])
    if producer != TYPEAGENT:
        return name_of(candidates[0])
    ranks = [each.priority_rank for each in candidates if each.priority_rank is not None]
    return name_of(candidates[ranks.index(min(ranks))]) if len(ranks) == len(candidates) else None


def _by_score(candidates: Sequence[Candidate]) -> ActionName | None:
    scored = [each for each in candidates if each.score is not None]
    return name_of(max(scored, key=lambda each: each.score or 0)) if scored else None


def _by_counters(candidates: Sequence[Candidate], order: Sequence[str]) -> ActionName | None:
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
    return name_of(tied[0]) if len(tied) == 1 else by_priority(TYPEAGENT, tied, order)
