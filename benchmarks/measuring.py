"""Time, memory, and the table of results."""

import math
import statistics
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil


@dataclass
class Reading:
    value: float = 0.0


@contextmanager
def stopwatch() -> Iterator[Reading]:
    seconds, start = Reading(), time.perf_counter()
    yield seconds
    seconds.value = time.perf_counter() - start


def seconds_of(work: Callable[[], object]) -> float:
    with stopwatch() as seconds:
        work()
    return seconds.value


def median_seconds(work: Callable[[], object], runs: int) -> float:
    return statistics.median(seconds_of(work) for _ in range(runs))


def p99(values: Sequence[float]) -> float:
    return sorted(values)[math.ceil(0.99 * len(values)) - 1]


def _with_children(pid: int, measure: Callable[[psutil.Process], float]) -> float:
    """Summed over a process and all its children, any of which may end meanwhile."""
    total = 0.0
    with suppress(psutil.NoSuchProcess):
        for process in (root := psutil.Process(pid), *root.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += measure(process)
    return total


def resident_mb(pid: int, *, shared_once: bool = False) -> float:
    """With its children. A container counts the pages that they share once."""
    if shared_once:
        return _with_children(pid, lambda each: each.memory_full_info().pss) / 1e6
    return _with_children(pid, lambda each: each.memory_info().rss) / 1e6


def cpu_seconds(pid: int) -> float:
    """With its children, those that have ended too."""
    return _with_children(pid, lambda each: sum(each.cpu_times()[:4]))


@contextmanager
def peak_memory(pid: int) -> Iterator[Reading]:
    """In MB, sampled five times a second."""
    peak, done = Reading(resident_mb(pid)), threading.Event()

    def sample() -> None:
        while not done.wait(0.2):
            peak.value = max(peak.value, resident_mb(pid))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()


def duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(*cells: object) -> None:
    """Of a Markdown table, printed as soon as it is known."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def faster(work: str, ours: float, peer: str, theirs: float, target: float | None) -> None:
    ratio = theirs / ours
    verdict = f"{target:g}x: {'met' if ratio >= target else 'MISSED'}" if target else ""
    gap = f"{ratio:,.2f}x faster" if ratio >= 1 else f"{1 / ratio:,.2f}x slower"
    row(work, duration(ours), f"{peer}: {duration(theirs)}", gap, verdict)


def slower(work: str, ours: float, peer: str, theirs: float, limit: float | None = None) -> None:
    ratio = ours / theirs
    verdict = f"{limit:g}x: {'met' if ratio <= limit else 'MISSED'}" if limit else ""
    row(work, duration(ours), f"{peer}: {duration(theirs)}", f"{ratio:,.2f}x the time", verdict)


def note(work: str, ours: str, theirs: str = "", verdict: str = "") -> None:
    row(work, ours, theirs, "", verdict)
