"""Replay runs from files and from the store, as the same parts."""

from collections.abc import Iterator
from pathlib import Path

from analytics.traces.inputs import opened_files
from formats.cleaning import clean_text
from formats.errors import NotFound
from formats.records import Collection
from formats.typeagent.replay_records import read_part, read_replays
from formats.typeagent.resolutions import Part
from store.protocol import Store


def load_parts(path: Path, with_steps: bool) -> Iterator[Part]:
    """Of a file, or of the files in a folder."""
    for stream, name in opened_files(path):
        yield from read_replays(stream, name, with_steps)


def stored_parts(store: Store, run_id: str) -> list[Part]:
    """Without the debug info, which belongs to no one run."""
    records = sorted(store.find(Collection.RESOLUTIONS, clean_text(run_id)))
    parts = [read_part(record.body) for record in records]
    if not any(part.kind == "row" for part in parts):
        raise NotFound(f"no stored run has the id {run_id!r}")
    return parts
