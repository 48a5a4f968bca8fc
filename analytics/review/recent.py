"""Keeps a reviewer from waiting while new events pour into a large store.

Each refresh makes the queue due again, which takes seconds among a million events. A review
speaks of the traffic that it saw, so a sitting can as well go on with the queue of a minute ago.
"""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from analytics.facts.workspace import Workspace
from formats.times import now_ms
from store.erasing.tombstones import expired_before
from store.erasing.version import erasure_version

T = TypeVar("T")

SLOW_SECONDS, KEPT_SECONDS = 0.5, 60.0
_MOST_KEPT = 4


@dataclass
class _Kept:
    removals: Hashable
    since: int = field(default_factory=now_ms)
    answers: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)  # and until when


_kept: WeakKeyDictionary[Workspace, _Kept] = WeakKeyDictionary()
_lock = threading.Lock()


def ask_recent(workspace: Workspace, question: Callable[..., T], *args: Hashable) -> T:
    """As `Workspace.ask`, but a slow answer is kept for a while, unless records are removed."""
    removals = erasure_version(workspace.store), expired_before(workspace.store)
    with _lock:
        if (kept := _kept.get(workspace)) is None or kept.removals != removals:
            kept = _kept[workspace] = _Kept(removals)
        answer, until = kept.answers.get((question, args), (None, 0.0))
    if (began := time.monotonic()) < until:
        return cast(T, answer)
    lacks_the_removed = workspace.as_of >= kept.since
    answer = workspace.ask(question, *args)
    if lacks_the_removed and (ended := time.monotonic()) - began >= SLOW_SECONDS:
        with _lock:
            kept.answers.pop((question, args), None)
            kept.answers[question, args] = answer, ended + KEPT_SECONDS
            kept.answers = dict(list(kept.answers.items())[-_MOST_KEPT:])
    return answer
