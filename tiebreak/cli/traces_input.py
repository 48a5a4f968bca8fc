"""What the trace commands' arguments name. The store is opened only for one that is no file."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from formats.errors import BadInput, NotFound
from tiebreak.cli.common import opened_store, settings

if TYPE_CHECKING:
    from formats.traces.policy import Policy
    from formats.traces.spans import Span, SpanSource
    from store.protocol import Store

T = TypeVar("T")

_IDS_SHOWN = 10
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


def one_trace(source: str, trace_id: str | None) -> "list[Span]":
    from formats.traces.spans import by_trace

    traces = by_trace(spans([source], whole=False))
    if trace_id is None and len(traces) == 1:
        (trace_id,) = traces
    if trace_id is None or trace_id not in traces:
        ids = ", ".join(list(traces)[:_IDS_SHOWN]) + (", …" if len(traces) > _IDS_SHOWN else "")
        raise BadInput(f"{source}: choose one of its {len(traces):,} traces with --trace: {ids}")
    return traces[trace_id]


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
