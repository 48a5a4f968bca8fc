"""Working through many records, a batch at a time."""

import gc
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from formats.limits import MIB

T = TypeVar("T")


def slices(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of which may be None. The next is made while this one is used.

    So decoding, which holds the GIL, runs beside disk and polars work, which does not.
    """
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = maker.submit(next, items, None)
            yield item


def tune_for_batches() -> None:
    """Call once in a process that works through many."""
    # glibc would hand each batch's memory back, and have it zeroed again. It keeps up to twice the
    # size of the largest block that was ever freed.
    bytes(16 * MIB)
    # A batch's objects die with it, so looking for cycles among them is wasted.
    gc.set_threshold(50_000)
