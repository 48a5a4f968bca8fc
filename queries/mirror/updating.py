"""Brings the mirror up to date, in two steps.

A node's own notes say which days it must read again. The manifest in the mirror, which all nodes
share, then says which of those days' tables really differ, and only they are written.
"""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import msgspec
import polars as pl

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from analytics.public.columns import TABLES
from analytics.public.tables import Scope, public_tables, scope_of
from queries.mirror.bucket import Bucket, opened_bucket, path_of
from queries.mirror.days import checksum, days_of, digest

_WHOLE = ("labels", "verdicts", "scan_pairs", "probe_phrases")
_BY_DAY = tuple(name for name in TABLES if name not in _WHOLE)
_NOTES = "mirror.json"
_SAVE_SECONDS = 30  # so that a long first run which is killed does not begin again


class _Note(msgspec.Struct, array_like=True):
    inputs: str
    digests: dict[str, str]  # by path, of the day's tables that have rows


class _Notes(msgspec.Struct):
    days: dict[str, _Note] = {}


class Update(NamedTuple):
    days_read: list[str]
    written: list[str]
    removed: list[str]


def update_mirror(
    workspace: Workspace, location: str, stopping: Callable[[], bool] = lambda: False
) -> Update:
    """Hold the mirror's lease. It refreshes first, so as not to undo another node's newer files."""
    workspace.refresh()
    facts = workspace.ask(_facts)
    notes_file = workspace.derived / _NOTES
    earlier = _read_notes(notes_file)
    days = days_of(facts)
    notes = {date: note for date, note in earlier.days.items() if date in days}
    update, saved_at = Update([], [], []), time.monotonic()
    with opened_bucket(location) as bucket:
        writer = _Writer(bucket, workspace.derived, update)

        def save() -> None:
            bucket.save_manifest()
            notes_file.write_bytes(msgspec.json.encode(_Notes(notes)))

        # Removals first: what was forgotten or has expired must not wait for a long run.
        paths = {path_of(name, date) for name in _BY_DAY for date in days}
        writer.remove(bucket.paths - paths - set(map(path_of, _WHOLE)))
        for date, day in days.items():
            own, note = {path_of(name, date): name for name in _BY_DAY}, notes.get(date)
            if note is None or note.inputs != day.inputs or not _holds(bucket, note):
                scope = Scope(since=day.since, until=day.until)
                tables = public_tables(facts, scope, _BY_DAY)
                digests = writer.write({path: tables[name] for path, name in own.items()})
                note = notes[date] = _Note(day.inputs, digests)
                update.days_read.append(date)
            writer.remove(bucket.paths.intersection(own.keys() - note.digests.keys()))
            if stopping():
                break
            if time.monotonic() > saved_at + _SAVE_SECONDS:
                save()
                saved_at = time.monotonic()
        else:
            tables = public_tables(facts, scope_of(workspace, _WHOLE), _WHOLE)
            writer.write({path_of(name): rows for name, rows in tables.items()}, even_empty=True)
        save()
    return update


def _facts(facts: Facts) -> Facts:
    return facts


def _read_notes(file: Path) -> _Notes:
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Notes)
    except (FileNotFoundError, msgspec.DecodeError):
        return _Notes()  # which costs one reading of every day


def _holds(bucket: Bucket, note: _Note) -> bool:
    return all(bucket.holds(*each) for each in note.digests.items())


class _Writer(NamedTuple):
    bucket: Bucket
    drafts: Path
    update: Update

    def write(
        self, tables: Mapping[str, pl.LazyFrame], *, even_empty: bool = False
    ) -> dict[str, str]:
        """Those that the mirror lacks. Gives the digests of all that belong in it."""
        digests = {}
        for path, rows in tables.items():
            size, content = rows.select(pl.len(), checksum(pl.all())).collect().row(0)
            if size or even_empty:
                digests[path] = digest(content, repr(rows.collect_schema()))
                if not self.bucket.holds(path, digests[path]):
                    # It has no name, so no kill can leave users' text behind.
                    with TemporaryFile(dir=self.drafts) as draft:
                        rows.sink_parquet(draft)
                        draft.seek(0)
                        self.bucket.put(path, draft, digests[path])
                    self.update.written.append(path)
        return digests

    def remove(self, paths: set[str]) -> None:
        for path in sorted(paths):
            self.bucket.remove(path)
            self.update.removed.append(path)
