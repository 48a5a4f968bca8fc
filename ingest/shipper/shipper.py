"""Delivers each complete line, and only then remembers that it did."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path

from formats.errors import BadInput
from ingest.outcome import Outcome
from ingest.shipper.checkpoints import Checkpoints
from ingest.shipper.destination import Batch, Destination, Undelivered
from ingest.shipper.finding import Finder, Stamp, is_rotated
from ingest.shipper.fingerprints import Position
from ingest.shipper.lines import (
    FileKind,
    is_event,
    is_whole,
    masked,
    too_large,
    trimmed,
    without_text,
)
from ingest.shipper.reading import Chunk, Line, read_chunk
from ingest.shipper.refusals import Sieve, Suspect

POLL_SECONDS = 0.5


class Skipped(StrEnum):
    """Every reason for which a complete line is not sent."""

    BLANK = "blank"
    OTHER_OUTPUT = "otherOutput"  # no event, in a file that holds other things too


class Shipper:
    def __init__(
        self, root: Path, destination: Destination, home: Path, *, drop_text: bool = False
    ) -> None:
        self.root = root.resolve()
        self.checkpoints = Checkpoints(home, self.root, destination.name)
        self.skipped: Counter[Skipped] = Counter()
        # As of the last poll:
        self.files: dict[Path, Stamp | None] = {}
        self.unfinished: set[Path] = set()
        self.unreadable: dict[Path, str] = {}
        self._destination = destination
        self._set_aside = home / "set-aside.ndjson"  # not .jsonl, so that it is never shipped
        self._drop_text = drop_text
        self._finder = Finder(self.root)
        self._caught_up: dict[Path, Stamp | None] = {}

    @property
    def folder(self) -> Path:
        """What the names of its files are relative to. `root` may be a single file."""
        return self.root.parent if self.root in self.files else self.root

    def name_of(self, path: Path) -> str:
        return os.fsencode(path.relative_to(self.folder).as_posix()).decode(errors="replace")

    def failures(self) -> list[str]:
        return [f"{path} {why}" for path, why in self.unreadable.items()]

    def find_files(self) -> None:
        self.files = self._finder.files()
        self.unreadable = self._finder.unreadable

    def poll(self, stopping: Callable[[], bool] = lambda: False) -> Iterator[Outcome]:
        """Delivers what is new, a batch at a time. What the destination raises passes through."""
        self.find_files()
        self._caught_up = {
            path: stamp
            for path, stamp in self.files.items()
            if stamp and self._caught_up.get(path) == stamp
        }
        self.unfinished.intersection_update(self._caught_up)
        if changed := [path for path in self.files if path not in self._caught_up]:
            with self.checkpoints.held():
                yield from self._catch_up_all(changed, stopping)

    def _catch_up_all(self, paths: list[Path], stopping: Callable[[], bool]) -> Iterator[Outcome]:
        sieve = Sieve(self._destination, self._set_aside)
        suspects: dict[Path, list[Suspect]] = {path: [] for path in paths}
        for path in paths:
            yield from self._catch_up(path, sieve, suspects[path], stopping)
        self.checkpoints.keep_only(self.files)
        for path in filter(suspects.get, paths):
            if sieve.others_got_through:
                yield from self._catch_up(path, sieve, [], stopping)
                continue
            line, refusal = suspects[path][0]
            raise Undelivered(
                f"{line.source}:{line.first_line}: {self._destination.name}, or a proxy before "
                f"it, answered {refusal.status} to this line. It will be set aside once another "
                "line gets through",
                transient=False,
            )

    def _catch_up(
        self, path: Path, sieve: Sieve, suspects: list[Suspect], stopping: Callable[[], bool]
    ) -> Iterator[Outcome]:
        saved: Position | None = None
        for chunk in self.chunks(path):
            if stopping() or sieve.is_hopeless(suspects):
                return
            saved = saved or chunk.start
            lines = [self.outgoing(line, chunk.kind) for line in chunk.lines]
            sent = [line if isinstance(line, bytes) else b"" for line in lines]
            if any(sent):
                batch = Batch(self.name_of(path), chunk.start.lines + 1, sent)
                outcome = sieve.deliver(batch, suspects)
                if not suspects:
                    yield outcome
            self.skipped.update(line for line in lines if isinstance(line, Skipped))
            if suspects:
                continue  # unsaved, in search of a line that gets through
            # Dying here resends the batch, which the store ignores. Saving first could lose it.
            self.checkpoints.advance(path, saved, chunk.end)
            saved = None
            if chunk.unfinished:
                self.unfinished.add(path)
            if chunk.unfinished or not chunk.lines:
                self._caught_up[path] = self.files[path]

    def chunks(self, path: Path) -> Iterator[Chunk]:
        """From the checkpoint on. One file that cannot be read does not hold up the others."""

        def is_final(line: bytes) -> bool:
            # Its writer may still hold a renamed file, so half a line waits until that is quiet.
            return is_rotated(path) and (self.files[path] is not None or is_whole(line))

        reached: list[Position] = []
        while True:
            try:
                chunk = read_chunk(path, [*self.checkpoints.positions(), *reached], is_final)
            except FileNotFoundError:
                return  # deleted since it was found, or rotated to a name that the next poll finds
            except OSError as error:
                self.unreadable[path] = f"cannot be read: {error.strerror}"
                return
            except BadInput as error:
                self.unreadable[path] = str(error)
                return
            yield chunk
            if chunk.unfinished or not chunk.lines:
                return
            reached = [chunk.end]

    def outgoing(self, line: Line, kind: FileKind) -> bytes | Skipped:
        if not (text := trimmed(line.text)):
            return Skipped.BLANK
        if not is_event(text, kind):
            return Skipped.OTHER_OUTPUT
        if line.left_out:
            return too_large(b"" if self._drop_text else text, len(line.text) + line.left_out)
        return masked(without_text(text) if self._drop_text else text)
