"""Delivers each complete line, and only then remembers that it did."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path

from formats.errors import BadInput
from ingest.intake import Outcome
from ingest.shipper.checkpoints import Checkpoints
from ingest.shipper.destination import Batch, Destination
from ingest.shipper.finding import Finder, Stamp
from ingest.shipper.lines import FileKind, is_event, masked, trimmed, without_text
from ingest.shipper.reading import Chunk, read_chunk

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
        self._drop_text = drop_text
        self._finder = Finder(self.root)
        self._caught_up: dict[Path, Stamp | None] = {}

    @property
    def folder(self) -> Path:
        """What the names of its files are relative to. `root` may be a single file."""
        return self.root.parent if self.root in self.files else self.root

    def poll(self, stopping: Callable[[], bool] = lambda: False) -> Iterator[Outcome]:
        """Delivers what is new, a batch at a time. What the destination raises passes through."""
        self.files = self._finder.files()
        self.unreadable = self._finder.unreadable
        self._caught_up = {
            path: stamp
            for path, stamp in self.files.items()
            if stamp and self._caught_up.get(path) == stamp
        }
        self.unfinished.intersection_update(self._caught_up)
        if changed := [path for path in self.files if path not in self._caught_up]:
            with self.checkpoints.held():
                for path in changed:
                    yield from self._catch_up(path, stopping)
                self.checkpoints.keep_only(self.files)

    def _catch_up(self, path: Path, stopping: Callable[[], bool]) -> Iterator[Outcome]:
        while not stopping() and (chunk := self._read(path)):
            if outcome := self._deliver(path, chunk):
                yield outcome
            # Dying here resends the batch, which the store ignores. Saving first could lose it.
            self.checkpoints.advance(path, chunk.start, chunk.end)
            if chunk.unfinished:
                self.unfinished.add(path)
            if chunk.unfinished or not chunk.lines:
                self._caught_up[path] = self.files[path]
                return

    def _read(self, path: Path) -> Chunk | None:
        """One file that cannot be read does not hold up the others. The next poll tries again."""
        try:
            return read_chunk(path, self.checkpoints.positions())
        except FileNotFoundError:
            pass  # deleted since it was found, or rotated to a name that the next poll finds
        except OSError as error:
            self.unreadable[path] = f"cannot be read: {error.strerror}"
        except BadInput as error:
            self.unreadable[path] = str(error)
        return None

    def _deliver(self, path: Path, chunk: Chunk) -> Outcome | None:
        lines = [self._outgoing(line, chunk.kind) for line in chunk.lines]
        batch = Batch(
            source=os.fsencode(path.relative_to(self.folder).as_posix()).decode(errors="replace"),
            first_line=chunk.start.lines + 1,
            lines=[line if isinstance(line, bytes) else b"" for line in lines],
        )
        outcome = self._destination.deliver(batch) if any(batch.lines) else None
        self.skipped.update(line for line in lines if isinstance(line, Skipped))
        return outcome

    def _outgoing(self, line: bytes, kind: FileKind) -> bytes | Skipped:
        if not (line := trimmed(line)):
            return Skipped.BLANK
        if not is_event(line, kind):
            return Skipped.OTHER_OUTPUT
        return masked(without_text(line) if self._drop_text else line)
