"""What trace analyses are pointed at: files, and traces in the store."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from formats.cleaning import clean_text
from formats.errors import BadInput, NotFound, TooLarge
from formats.limits import DOCUMENT_BYTES, MIB, RECORD_BYTES
from formats.records import Collection
from formats.traces.files import read_spans, require_every_page
from formats.traces.policy import Policy, parse_policy
from formats.traces.records import read_trace
from formats.traces.spans import SpanSource
from store.protocol import Store


def load_policy(path: Path) -> Policy:
    with _opened(path) as stream:
        content = stream.read(RECORD_BYTES + 1)
    try:
        return parse_policy(content)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def load_spans(path: Path) -> Iterator[SpanSource]:
    for stream, name in opened_files(path):
        yield from read_spans(stream, name)


def opened_files(path: Path) -> Iterator[tuple[BinaryIO, str]]:
    for file in _files(path):
        with _opened(file) as stream:
            yield stream, str(file)


def stored_source(store: Store, trace_id: str, whole: bool = True) -> SpanSource:
    """With `whole`, a trace that has a page missing is refused, as its files would be."""
    records = sorted(
        store.find(Collection.SPANS, clean_text(trace_id, "traceId"))
    )  # whatever the store
    spans = read_trace(record.body for record in records)
    if not spans:
        raise NotFound(f"no stored trace has the id {trace_id!r}")
    if whole:
        require_every_page(spans, trace_id)
    return SpanSource(trace_id, spans)


def _files(path: Path) -> list[Path]:
    """The file, or those of a folder in the order of their names: page2 before page10."""
    if not path.is_dir():
        return [path]
    files = [file for file in path.glob("[!.]*") if file.is_file()]
    if not files:
        raise BadInput(f"{path}: holds no files")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as stream:
            yield stream if stream.seekable() else _held(stream, path)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None


def _held(pipe: BinaryIO, path: Path) -> BinaryIO:
    content = pipe.read(DOCUMENT_BYTES + 1)
    if len(content) > DOCUMENT_BYTES:
        raise TooLarge(f"{path}: is a pipe of over {DOCUMENT_BYTES // MIB} MiB; save it to a file")
    return BytesIO(content)
