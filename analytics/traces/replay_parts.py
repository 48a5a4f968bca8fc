"""Replay runs as the store keeps them, with the matcher's steps that a plain diff leaves out."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from analytics.collisions.stored import entries_in
from formats.cleaning import clean_text
from formats.errors import BadInput, NotFound
from formats.records import Collection
from formats.typeagent.resolutions import Part
from store.protocol import Store

_decode = msgspec.json.Decoder(Part).decode


def load_replay_parts(path: Path) -> Iterator[Part]:
    """Of a file, or of the files in a folder."""
    for file in sorted(filter(Path.is_file, path.glob("[!.]*"))) if path.is_dir() else [path]:
        entries = entries_in(file)
        if not entries or any(each.collection != Collection.RESOLUTIONS for each in entries):
            raise BadInput(f"{file} is not a resolution trace or a stored run")
        yield from (_decode(each.body) for each in entries)


def stored_replay_parts(store: Store, run_id: str) -> list[Part]:
    """Without the debug info, which belongs to no one run."""
    records = sorted(store.find(Collection.RESOLUTIONS, clean_text(run_id)))
    parts = [_decode(each.body) for each in records]
    if not any(part.kind == "row" for part in parts):
        raise NotFound(f"no stored run has the id {run_id!r}")
    return parts
