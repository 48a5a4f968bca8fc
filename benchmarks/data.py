"""The simulated events that every contender is given."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

from formats.times import DAY_MS
from tiebreak.demo.rollout import DAYS, SCHEDULES, Rollout

START = 1_778_457_600_000  # 2026-05-11
END = START + DAYS * DAY_MS
BATCH = 1000

_KEPT = {f"dispatcher:{name}" for name in ("collision", "request:received", "command")}
_COLLISION_SHARE = 0.61  # most collisions give two events, so there is about one to a request


def lines(events: int, start: int = START, seed: int = 1) -> Iterator[bytes]:
    """A database export of about so many collision events, with their requests."""
    requests_a_day = max(1, round(events / DAYS / len(SCHEDULES)))
    for _, document in Rollout(start, requests_a_day, _COLLISION_SHARE, seed).documents():
        if document["eventName"] in _KEPT:
            yield msgspec.json.encode(document) + b"\n"


def write(path: Path, events: int) -> Path:
    with path.open("wb") as file:
        file.writelines(lines(events))
    return path


def batches(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while batch := b"".join(islice(file, BATCH)):
            yield batch


def collisions_in(content: bytes) -> int:
    return content.count(b'"eventName":"dispatcher:collision"')


def fresh_batches(count: int) -> list[bytes]:
    """Of a thousand new collision events each, with their requests, on the data's last day."""
    found, batch, events = [], [], 0
    for line in lines(1_000_000, END - DAY_MS, seed=2):
        batch.append(line)
        if (events := events + collisions_in(line)) == BATCH:
            found.append(b"".join(batch))
            batch, events = [], 0
        if len(found) == count:
            break
    return found


def multiply(source: Path, target: Path, times: int) -> Path:
    """The same weeks with so many times the testers. Far quicker than simulating them."""
    with target.open("wb") as file:
        for copy in range(times):
            for batch in batches(source):
                for field in (b'"traceId":"', b'"sessionId":"', b'"requestId":"'):
                    batch = batch.replace(field, field + b"%d" % copy)
                file.write(batch)
    return target
