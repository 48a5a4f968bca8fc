"""The next case to review, among many events and labels, against a cached summary."""

import json
import statistics
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from random import Random

import msgspec

from benchmarks import data, ours
from benchmarks.measuring import duration, note, seconds_of, slower, stopwatch
from tests.support.processes import service_process

LABELS, ROUNDS = 10_000, 200

_ACTIONS = [f"agent{agent}.action{action}" for agent in range(16) for action in range(4)]
_USERS = 500
_SCOPE = "?experiment=by-score"


def routes(events: int) -> Iterator[bytes]:
    """Simulated collisions of a router, whose phrases follow Zipf's law. Two in three differ."""
    random = Random(1)
    phrases = range(max(events // 4, 1))
    weights = list(accumulate(1 / (rank + 20) for rank in phrases))
    for number, phrase in enumerate(random.choices(phrases, cum_weights=weights, k=events)):
        names = [_ACTIONS[(phrase + step * 7) % len(_ACTIONS)] for step in range(3)]
        scores = {name: round(random.random(), 4) for name in names}
        record = {
            "type": "route",
            "time": data.START + (data.END - data.START) * number // events,
            "requestId": number,
            "user": f"user-{random.randrange(_USERS)}",
            "experiment": "by-score",
            "strategy": "score-rank",
            "text": f"simulated request number {phrase}",
            "candidates": [{"action": name, "score": score} for name, score in scores.items()],
            "chosen": max(names, key=scores.__getitem__),
        }
        yield msgspec.json.encode(record) + b"\n"


def compare(folder: Path, events: int) -> None:
    home, file = folder / "reviewed", folder / "routes.jsonl"
    with file.open("wb") as lines:
        lines.writelines(routes(events))
    ours.run(home, "import", file)
    ours.run(home, "summary")
    file.unlink()
    with service_process(home, refresh_seconds=5) as service:
        client = ours.Client(service.base_url.port)
        client.summary()
        first = seconds_of(lambda: client.call(f"/v1/review{_SCOPE}&limit=1"))
        queue = json.loads(client.call(f"/v1/review{_SCOPE}&limit={LABELS + 2 * ROUNDS}"))
        # The options are shuffled, so these labels decide nothing, and no proof ends early.
        answers = [{"text": each["text"], "action": each["options"][0]} for each in queue["cases"]]
        given = len(answers) - 2 * ROUNDS
        client.call("/v1/labels", json.dumps(answers[:given]).encode())
        sizes = f"{events:,} events, {queue['remaining']:,} phrases that differ, {given:,} labels"
        note("Data to review", sizes)
        note("The first case after new events, which reads them all", duration(first))
        _answer_in_turn(client, answers[given:])


def _answer_in_turn(client: ours.Client, answers: list[dict[str, str]]) -> None:
    """Each case is asked for just after a new label, so none can have been remembered."""
    ways = {
        "The next case, `GET /v1/review`": (f"/v1/review{_SCOPE}&limit=1", None),
        "The next case, held for one reviewer": (f"/v1/review/claims{_SCOPE}", b'{"reviewer":"a"}'),
    }
    storing = []
    for number, (work, (path, body)) in enumerate(ways.items()):
        serving, summary = [], []
        for place in range(number * ROUNDS, (number + 1) * ROUNDS - 1):
            label = json.dumps(answers[place]).encode()
            storing.append(_timed(client, "/v1/labels", label)[0])
            seconds, queue = _timed(client, path, body)
            if json.loads(queue)["cases"][0]["text"] != answers[place + 1]["text"]:
                raise SystemExit(f"{path} did not give the next case of the queue")
            serving.append(seconds)
            summary.append(_timed(client, "/v1/experiments")[0])
        client.call("/v1/labels", json.dumps(answers[place + 1]).encode())
        slower(work, statistics.median(serving), "A cached summary", statistics.median(summary), 10)
    note("Storing one label", duration(statistics.median(storing)))


def _timed(client: ours.Client, path: str, body: bytes | None = None) -> tuple[float, bytes]:
    with stopwatch() as seconds:
        answer = client.call(path, body)
    return seconds.value, answer
