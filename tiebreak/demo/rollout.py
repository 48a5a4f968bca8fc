"""A simulated rollout of the built-in plan. The same seed gives the same events, at any scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from formats.times import DAY_MS, HOUR_MS, to_datetime
from formats.typeagent.events import PREFIX
from formats.typeagent.vocabulary import COLLISION
from tiebreak.demo.assistant import Assistant, Document, Trial

DAYS = 21

_STATIC = Trial("E1.1", "static", "warn")
_GRAMMAR = Trial("E1.2", "grammarMatch", "first-match")
_LLM = Trial("E1.3", "llmSelect", "first-match")
_SCORE_RANK = Trial("E2.1", "grammarMatch", "score-rank")
_PRIORITY = Trial("E2.3", "grammarMatch", "priority")
_CLARIFY = Trial("E2.5", "grammarMatch", "user-clarify")

# What each tester opts into, by the day on which they do.
SCHEDULES = {
    "simulated-1": {0: _GRAMMAR, 9: _SCORE_RANK},
    "simulated-2": {0: _GRAMMAR, 9: _SCORE_RANK},
    "simulated-3": {0: _GRAMMAR, 9: _SCORE_RANK, 13: _CLARIFY},
    "simulated-4": {0: _STATIC, 3: _GRAMMAR, 13: _PRIORITY},
    "simulated-5": {0: _LLM, 14: _PRIORITY},
    "simulated-6": {0: _LLM, 14: _CLARIFY},
}


@dataclass(frozen=True)
class Rollout:
    start: int
    requests_a_day: int = 60  # for each tester, on average
    collision_share: float = 0.22
    seed: int = 1

    def documents(self) -> Iterator[tuple[str, Document]]:
        """The database log with each document's tester, a day at a time."""
        random = Random(self.seed)
        session = f"{to_datetime(self.start):%Y%m%d}"
        assistants = {
            tester: Assistant(random, session, self.collision_share * random.uniform(0.8, 1.2))
            for tester in SCHEDULES
        }
        for day in range(DAYS):
            for tester, schedule in SCHEDULES.items():
                trial = schedule[max(start for start in schedule if start <= day)]
                for document in self._day(random, assistants[tester], day, trial):
                    yield tester, document

    def _day(
        self, random: Random, assistant: Assistant, day: int, trial: Trial
    ) -> Iterator[Document]:
        morning = self.start + day * DAY_MS + 14 * HOUR_MS + random.randrange(HOUR_MS)
        yield from assistant.opt_in(morning, trial)
        yield from assistant.start_up(morning + 30_000, trial)
        requests = round(self.requests_a_day * random.uniform(0.7, 1.3))
        for offset in sorted(random.randrange(60_000, 8 * HOUR_MS) for _ in range(requests)):
            yield from assistant.serve(morning + offset, trial)


def file_line(document: Document) -> Document | None:
    """What collision-events.jsonl holds of this document, if anything."""
    if document["eventName"] != PREFIX + COLLISION:
        return None
    left_out = ("hostName", "traceId", "activationId")
    return {k: v for k, v in document["event"].items() if k not in left_out and v is not None}
