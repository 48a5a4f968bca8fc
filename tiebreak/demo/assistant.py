"""One simulated tester's assistant, which logs what TypeAgent would."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any
from uuid import UUID

from formats.times import to_iso
from formats.typeagent.events import PREFIX
from tiebreak.demo.scenes import COLLIDING, PLAIN, STATIC, Candidate, Scene, agent_of

Document = dict[str, Any]

PRIORITY = ("browser", "code", "email", "desktop", "player")


@dataclass(frozen=True)
class Trial:
    experiment: str
    point: str
    strategy: str


class Assistant:
    """Every method gives documents of the database log, in time order."""

    def __init__(self, random: Random, session: str, collision_share: float) -> None:
        self._random = random
        self._collision_share = collision_share
        self._trial: Trial | None = None
        self._identity = {
            "hostName": "simulated",
            "traceId": self._new_id(),
            "sessionId": session,
            "activationId": self._new_id(),
        }

    def opt_in(self, time: int, trial: Trial) -> Iterator[Document]:
        if trial == self._trial:
            return
        commands = [
            (["telemetry", "emit", "on"], ""),
            (["telemetry", "experimentId"], trial.experiment),
            *([([self._trial.point, "detect", "off"], "")] if self._trial else []),
            ([trial.point, "detect", "on"], ""),
            ([trial.point, "strategy"], trial.strategy),
            *([(["priority"], ",".join(PRIORITY))] if trial.strategy == "priority" else []),
        ]
        for step, (words, suffix) in enumerate(commands):
            typed = {"command": ["config", "collision", *words], "suffix": suffix}
            yield self._log("command", time + 3000 * step, self._new_id(), **typed)
        self._trial = trial

    def start_up(self, time: int, trial: Trial) -> Iterator[Document]:
        for step, candidates in enumerate(STATIC if trial.point == "static" else ()):
            found = {"candidates": candidates, "elapsedMs": step + self._random.random()}
            yield self._collision(time + step, None, trial, trial.strategy, found)

    def serve(self, time: int, trial: Trial) -> Iterator[Document]:
        random, request_id = self._random, self._new_id()
        yield self._log("request:received", time, request_id, kind="request", attachmentCount=0)
        scenes = COLLIDING.get(trial.point)
        if scenes and random.random() < self._collision_share:
            (scene,) = random.choices(scenes, [scene.weight for scene in scenes])
            yield from self._collide(time + 4, request_id, trial, scene)
        else:
            yield from self._finish(time + 4, request_id, random.choice(PLAIN)[1])

    def _collide(
        self, time: int, request_id: str, trial: Trial, scene: Scene
    ) -> Iterator[Document]:
        random = self._random
        (meant,) = random.choices(scene.candidates, scene.meant)
        seen = {
            "request": random.choice(scene.phrases),
            "candidates": scene.candidates,
            "firstMatchCandidate": scene.candidates[0],
        }
        strategy, chosen = trial.strategy, _pick(trial.strategy, scene.candidates)
        if trial.point == "grammarMatch":
            seen["classifier"] = "tiedHeuristics" if random.random() < 0.1 else "distinctActions"
            # context-weight runs first, and now and then decides before the trial's strategy can.
            if random.random() < 0.03:
                strategy, chosen = "context-weight", meant
            else:
                abstained = seen | {"note": "abstain:no-signal"}
                yield self._collision(time, request_id, trial, "context-weight", abstained)
        picked = {"chosen": chosen} if chosen else {}
        yield self._collision(time + 1, request_id, trial, strategy, seen | picked)
        yield from self._finish(time + 1, request_id, chosen or _CLARIFY)
        if chosen is None and random.random() < 0.6:
            # The user answers, user-clarify ignores the pick, and the same card comes back.
            yield self._collision(time + 4000, request_id, trial, strategy, seen)
        elif chosen and random.random() < (0.05 if chosen is meant else 0.4):
            right = chosen is meant
            rating = {
                "rating": "up" if right else "down",
                "category": None if right else "wrong-agent",
            }
            yield self._log("userFeedback", time + 6000, request_id, **rating)

    def _finish(self, time: int, request_id: str, action: Candidate) -> Iterator[Document]:
        elapsed = self._random.randint(150, 900)
        names = {field: action[field] for field in ("schemaName", "actionName")}
        time += elapsed
        yield self._log(
            "action:completed", time, request_id, **names, success=True, elapsedMs=elapsed
        )
        yield self._log("request:completed", time + 1, request_id, status="handled", success=True)

    def _collision(
        self, time: int, request_id: str | None, trial: Trial, strategy: str, fields: Document
    ) -> Document:
        elapsed = self._random.lognormvariate(-2.3, 0.8)
        event = {"kind": trial.point, "strategy": strategy, "elapsedMs": elapsed} | fields
        event |= {"timestamp": time, "experimentId": trial.experiment}
        return self._log("collision", time, request_id, **event)

    def _log(self, name: str, time: int, request_id: str | None, /, **fields: Any) -> Document:
        return {
            "eventName": PREFIX + name,
            "timestamp": to_iso(time),
            "event": self._identity | {"requestId": request_id} | fields,
            "severity": "info",
        }

    def _new_id(self) -> str:
        return str(UUID(int=self._random.getrandbits(128), version=4))


_CLARIFY = {"schemaName": "dispatcher.clarify", "actionName": "clarifyMultipleAgentMatches"}


def _pick(strategy: str, candidates: tuple[Candidate, ...]) -> Candidate | None:
    match strategy:
        case "score-rank":
            return min(candidates, key=lambda c: (-c["matchedCount"], c["wildcardCharCount"]))
        case "priority":
            ranks = {agent: rank - len(PRIORITY) for rank, agent in enumerate(PRIORITY)}
            return min(candidates, key=lambda c: ranks.get(agent_of(c), int(c["priorityRank"])))
        case "user-clarify":
            return None
        case _:
            return candidates[0]
