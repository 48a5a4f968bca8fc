"""Events that a strategy cannot tell apart are one case, which is replayed once."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import polars as pl
from pydantic import Field

from analytics.collisions.names import ActionName, agent_of
from analytics.collisions.replay import name_of
from analytics.what_if.implicit_labels import Wish
from formats.result import Result
from formats.routing import Candidate

CASE = ("kind", "candidates", "first_match_schema", "first_match_action")

_decode = msgspec.json.Decoder(list[Candidate]).decode


class Effect(Result):
    """Against first-match, in requests."""

    known: int = Field(0, description="Where feedback or a clarify pick shows what was wanted")
    fixed: int = 0
    broken: int = 0
    unsure: int = Field(0, description="Another pick, and it cannot be told whether a better one")


@dataclass(eq=False)
class Case:
    key: tuple[str | None, ...]  # its CASE columns
    kind: str
    candidates: list[Candidate]
    first_match: ActionName
    events: int
    wishes: Counter[Wish] = field(default_factory=Counter)

    @cached_property
    def agents(self) -> frozenset[str]:
        return frozenset(agent_of(each.schema_name) for each in self.candidates)

    def effect(self, pick: ActionName) -> Counter[str]:
        """By the fields of `Effect`."""
        effect = Counter(known=self.wishes.total())
        for wish, requests in self.wishes.items() if pick != self.first_match else ():
            before, after = (wish.grants(each, self.agents) for each in (self.first_match, pick))
            if before is None or after is None:
                effect["unsure"] += requests
            elif before != after:
                effect["fixed" if after else "broken"] += requests
        return effect


def cases_of(events: pl.LazyFrame, wishes: pl.LazyFrame) -> list[Case]:
    """Of events that have candidates, and of those among them that `wishes_of` gave."""
    counted, wished = pl.collect_all(
        [
            events.group_by(CASE).len(),
            wishes.group_by(*CASE, "chosen_schema", "chosen_action", "wanted").len(),
        ]
    )
    cases = {}
    for kind, text, schema, action, count in counted.iter_rows():
        key, candidates = (kind, text, schema, action), _decode(text)
        first_match = name_of(candidates[0]) if schema is None else (schema, action)
        cases[key] = Case(key, kind, candidates, first_match, count)
    for *columns, schema, action, wanted, requests in wished.iter_rows():
        if case := cases.get(tuple(columns)):
            case.wishes[Wish((schema, action), wanted)] = requests
    return list(cases.values())
