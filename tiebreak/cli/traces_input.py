"""What the trace commands' arguments name. The store is opened only for one that is no file."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from formats.errors import NotFound
from tiebreak.cli.common import opened_store, settings

if TYPE_CHECKING:
    from formats.traces.policy import Policy
    from formats.traces.spans import Span, SpanSource
    from store.protocol import Store

T = TypeVar("T")

_FILE_ENDINGS = (".json", ".jsonl", ".pb", ".gz", ".eval")


def policy(path: Path | None) -> "Policy | None":
    from analytics.traces.inputs import load_policy

    path = path or settings().retry_policy
    return load_policy(path) if path else None


def attempts(sources: list[str], whole: bool = True) -> "list[SpanSource]":
    """Unless `whole`, a stored trace may have a page missing."""
    from analytics.traces.inputs import load_spans, stored_source
    from formats.traces.files import join_pages

    found = read_sources(sources, load_spans, lambda store, id_: [stored_source(store, id_, whole)])
    return list(join_pages(found))


def spans(sources: list[str], whole: bool = True) -> "list[Span]":
    return [span for attempt in attempts(sources, whole) for span in attempt.spans]


def read_sources(
    sources: list[str],
    from_file: Callable[[Path], Iterable[T]],
    from_store: "Callable[[Store, str], Iterable[T]]",
) -> Iterator[T]:
    # The process ends with its answer, and on a large trace looking for garbage doubles the time.
    gc.set_threshold(1_000_000)
    for source in sources:
        if os.path.lexists(source) or source.endswith(_FILE_ENDINGS):
            yield from from_file(Path(source))
            continue
        try:
            with opened_store() as store:
                yield from from_store(store, source)
        except NotFound as error:
            raise NotFound(f"{error}, and there is no such file") from None
