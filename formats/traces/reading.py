"""Rows as spans, with what other rows say of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from formats.traces import chat, conventions, inspect_events, langfuse, notes, openai_agents, tools
from formats.traces.inspect_messages import MessagePool, is_message
from formats.traces.spans import Format, Kind, Row, Span, clock_order
from formats.traces.values import as_objects

_DECODERS: dict[Format, Callable[[Row], Span]] = {
    "otlp": conventions.decode,
    "openai-agents": openai_agents.decode,
    "langfuse": langfuse.decode,
    "inspect": inspect_events.decode,
    "note": notes.decode,
}


def decode(row: Row) -> Span | None:
    """Without reading its messages. None for one of Inspect's, and `BadInput` for a bad row."""
    if is_message(row):
        return None
    span = _DECODERS[row.format](row)
    span.partial, span.row = row.partial, row
    if span.kind is Kind.TOOL:
        tools.finish(span)
    return span


class Reader:
    """Decodes rows, and reads what a timeline needs of their messages, which must come first."""

    def __init__(self) -> None:
        self._pools: defaultdict[str, MessagePool] = defaultdict(MessagePool)

    def read(self, row: Row) -> list[Span]:
        """A model call comes with the calls of any tools that its provider ran."""
        if (span := decode(row)) is None:
            self._pools[row.trace_id].add(row)
            return []
        if span.kind is not Kind.MODEL:
            return [span]
        sent = (
            self._pools[row.trace_id].link(span, row) if row.format == "inspect" else span.request
        )
        chat.read_request(span, sent)
        return [span, *tools.run_by_provider(span, chat.read_reply(span))]


class Notes:
    """The notes among some spans, by what they speak of."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._about: defaultdict[tuple[str, str | None], list[Row]] = defaultdict(list)
        distinct = {(s.trace_id, s.span_id): s for s in spans if s.kind is Kind.NOTE}
        for note in sorted(distinct.values(), key=clock_order):
            if note.row:
                self._about[note.trace_id, note.parent_id].append(note.row)

    def joined(self, spans: Iterable[Span]) -> Iterator[Span]:
        """The other spans. One whose messages came as logs is read again with them."""
        for span in spans:
            if span.kind is Kind.NOTE:
                continue
            logs = self._about.get((span.trace_id, span.span_id))
            for read in Reader().read(_with_logs(span.row, logs)) if logs and span.row else [span]:
                read.notes = self._about.get((span.trace_id, None), read.notes)
                yield read


def _with_logs(row: Row, logs: list[Row]) -> Row:
    """A library that writes a message both ways says it once."""
    own = as_objects(row.data.get("events"))
    names = {str(event.get("name")) for event in own}
    logged = [log.data for log in logs if log.data["name"] not in names]
    return replace(row, data=row.data | {"events": own + logged})
