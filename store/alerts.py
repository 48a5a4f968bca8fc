"""What nodes share so that each alert goes out once: what was sent, and what has gone wrong."""

from collections.abc import Mapping

from msgspec import Struct

from store.protocol import Store
from store.state import read_state, update_state

Sent = dict[str, frozenset[str]]  # by topic, the causes that were announced and still hold

_SENT = "alerts/sent/"
_ABORTS = "alerts/aborts"
_FAILURES = "alerts/failures"

_RENEW_MS, _LAPSE_MS = 600_000, 3_600_000  # a node that is gone stops failing after an hour


class _Failure(Struct, frozen=True):
    job: str
    node: str
    cause: str
    time: int


def read_sent(store: Store, destination: str) -> Sent:
    return read_state(store, _SENT + destination, Sent) or {}


def write_sent(store: Store, destination: str, topic: str, causes: frozenset[str]) -> None:
    update_state(store, _SENT + destination, Sent, lambda sent: (sent or {}) | {topic: causes})


def abort_times(store: Store, aborted: Mapping[str, bool], now: int) -> dict[str, int]:
    """Since when each experiment's verdict has been abort, as far as any node saw."""
    times: dict[str, int] = {}

    def change(stored: dict[str, int] | None) -> dict[str, int] | None:
        nonlocal times
        times = {id_: now for id_, is_aborted in aborted.items() if is_aborted} | {
            id_: time for id_, time in (stored or {}).items() if aborted.get(id_, True)
        }
        return None if times == (stored or {}) else times

    update_state(store, _ABORTS, dict[str, int], change)
    return times


def failing_jobs(
    store: Store, node: str, own: Mapping[str, str | None], now: int
) -> dict[str, str]:
    """Records this node's failures, with None for a job that works. Gives those of all nodes."""
    failures: list[_Failure] = []

    def change(stored: list[_Failure] | None) -> list[_Failure] | None:
        nonlocal failures
        failures = [
            each
            for each in stored or ()
            if now - each.time < _LAPSE_MS
            if not (each.node == node and each.job in own)
            or (own[each.job] and now - each.time < _RENEW_MS)
        ]
        recorded = {each.job for each in failures if each.node == node}
        failures += [
            _Failure(job, node, cause, now)
            for job, cause in own.items()
            if cause and job not in recorded
        ]
        return None if failures == (stored or []) else failures

    update_state(store, _FAILURES, list[_Failure], change)
    return {each.job: each.cause for each in failures}
