"""The traces that were last read, kept so that moving about in a long one is quick."""

from functools import lru_cache

from analytics.facts.workspace import Workspace
from analytics.traces.inputs import stored_source
from analytics.traces.outline import Outline
from analytics.traces.trace_list import indexed_rows
from formats.traces.spans import by_trace

_KEPT = 3


def stored_outline(workspace: Workspace, trace_id: str) -> Outline:
    rows = indexed_rows(workspace, trace_id)
    # Until a trace is indexed, nothing tells when it changes.
    return (_read if rows else _read.__wrapped__)(workspace, trace_id, rows)


@lru_cache(_KEPT)
def _read(workspace: Workspace, trace_id: str, _rows: int) -> Outline:
    spans = stored_source(workspace.store, trace_id, whole=False).spans
    return Outline(next(iter(by_trace(spans).values())))
