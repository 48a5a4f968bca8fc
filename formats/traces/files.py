"""Trace files read for an analysis, not for the store: all of a file or, with the reason, none."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import msgspec

from formats import framing, otlp
from formats.cleaning import TOO_DEEP, clean, clean_text, load
from formats.compression import inflated
from formats.errors import BadInput, TooLarge
from formats.records import Rejection
from formats.traces import exports, notes
from formats.traces.exports import Export
from formats.traces.reading import Notes, Reader
from formats.traces.spans import Sample, Span, SpanSource, orphans
from formats.traces.values import LATEST_NS

_NOT_SPANS = (
    "is in no known trace format; expected OTLP, an export from Jaeger, Tempo, Langfuse or "
    "OpenAI Agents, or an Inspect log"
)


def read_spans(stream: BinaryIO, name: str) -> list[SpanSource]:
    """What a file holds, cut after each page that continues. `join_pages` puts those together."""
    sources = [SpanSource(name, [])]
    with located(name), inflated(stream) as content:
        for place, export in _exports(content):
            if sources[-1].continues:
                sources.append(SpanSource(name, []))
            with located(place):
                sources[-1].spans.extend(_spans(export))
            sources[-1] = sources[-1]._replace(continues=export.unfinished)
    return sources


def join_pages(sources: Iterable[SpanSource]) -> Iterator[SpanSource]:
    """Pages that follow one another become one source. Raises `BadInput` where one is missing."""
    pages: list[SpanSource] = []
    for source in _with_notes(list(sources)):
        if pages and not _can_follow(pages[-1].spans, source.spans):
            break
        pages.append(source)
        if not source.continues:
            name = " + ".join(dict.fromkeys(page.name for page in pages))
            if not (spans := [span for page in pages for span in page.spans]):
                raise BadInput(f"{name}: holds no spans")
            if len(pages) > 1:
                require_every_page(spans, name)
            yield SpanSource(name, spans)
            pages = []
    if pages:
        raise BadInput(
            f"{pages[-1].name}: is an incomplete export: its meta.cursor says that another page "
            "follows. Fetch every page, and give them in order"
        )


def _with_notes(sources: list[SpanSource]) -> Iterator[SpanSource]:
    """A file of logs is no source of its own, if another has the spans that they speak of."""
    known = Notes(span for source in sources for span in source.spans)
    joined = [
        source._replace(spans=list(map(_printable, known.joined(source.spans))))
        for source in sources
    ]
    has_spans = any(source.spans for source in joined)
    for given, source in zip(sources, joined, strict=True):
        if source.spans or not (given.spans and has_spans):
            yield source


def _can_follow(page: list[Span], following: list[Span]) -> bool:
    """A next page holds more of the same traces, or older ones."""
    traces = {span.trace_id for span in page}
    oldest = min((span.start for span in page), default=LATEST_NS)
    return all(span.source == "langfuse" for span in following) and (
        any(span.trace_id in traces for span in following)
        or all(span.start <= oldest for span in following)
    )


def require_every_page(spans: list[Span], name: str) -> None:
    """Langfuse lists the newest first, so a span's parent is on its own page or a later one."""
    paged = {span.trace_id for span in spans if span.paged}
    if lost := next((span for span in orphans(spans) if span.trace_id in paged), None):
        raise BadInput(
            f"{name}: is an incomplete export: a page had a meta.cursor, and the page with span "
            f"{lost.parent_id} of trace {lost.trace_id} is missing"
        )


def _exports(content: BinaryIO) -> Iterator[tuple[str, Export]]:
    if framing.is_binary(content):
        document = framing.read_document(content)
        if (export := exports.from_binary(document) or _logs(document)) is None:
            raise BadInput("is protobuf, but cut short or not OTLP spans")
        yield "", export
        return
    for place, value in json_values(content):
        with located(place):
            if (export := exports.from_document(value) or _logs(value)) is None:
                raise BadInput(_NOT_SPANS)
        yield place, export


def _logs(value: Any) -> Export | None:
    request = otlp.logs_request(value)
    return None if request is None else Export("note", notes.message_rows(request))


def json_values(content: BinaryIO) -> Iterator[tuple[str, Any]]:
    """Each with its place in the file."""
    for batch in framing.batches(content):
        for line, raw in batch:
            with located(place := f"line {line}" if line > 1 else ""):
                value = load(raw)
            yield place, value


def _spans(export: Export) -> Iterator[Span]:
    if export.unfinished and export.format == "inspect":
        raise BadInput("is an incomplete export: the Inspect run had not ended when it was written")
    reader = Reader()
    for position, row in enumerate(export.rows, 1):
        try:
            if isinstance(row, Rejection):
                raise BadInput(row.reason)
            yield from reader.read(row)
        except BadInput as error:
            raise BadInput(f"item {position} {error}") from None


def _printable(span: Span) -> Span:
    """Labels as the store would keep them. Content is compared as it is, and masked when shown."""
    for label in ("trace_id", "span_id", "parent_id", "name", "model", "branched_from", "hands_to"):
        if text := getattr(span, label):
            setattr(span, label, clean_text(text, label))
    if span.sample:
        span.sample = msgspec.json.decode(clean(msgspec.to_builtins(span.sample)), type=Sample)
    for request in span.requested:
        request.name = clean_text(request.name)
    return span


@contextmanager
def located(place: str) -> Iterator[None]:
    """Puts the place before any complaint."""
    try:
        try:
            yield
        except RecursionError:
            raise TooLarge(TOO_DEEP) from None
    except BadInput as error:
        raise type(error)(f"{place}: {error}" if place else str(error)) from None
