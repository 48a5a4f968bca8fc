"""How far each file has been delivered, for one folder and one destination."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock

from formats.errors import TiebreakError
from ingest.shipper.fingerprints import Position, digest

FORMAT_VERSION = 1
_DEPARTED_KEPT = 1000


class _Versioned(msgspec.Struct):
    version: int


class _Saved(_Versioned):
    files: dict[str, Position] = {}
    # Of content that left its path, and may turn up under another as rotation goes on.
    departed: list[Position] = []


class Checkpoints:
    """Change only while `held`. Losing them costs a resend, which the store ignores."""

    def __init__(self, home: Path, root: Path, destination: str) -> None:
        name = digest(os.fsencode(f"{root}\0{destination}"))
        self.path = home / "checkpoints" / f"{name}.json"
        self._saved = _Saved(FORMAT_VERSION)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Shippers of one folder take turns, and each goes on from where the other stopped."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock")):
            self.load()
            yield

    def load(self) -> None:
        self._saved = self._read()

    def positions(self) -> list[Position]:
        return [*self._saved.files.values(), *self._saved.departed]

    def advance(self, file: Path, start: Position, end: Position) -> None:
        previous = self._saved.files.get(_key(file))
        if previous == end or not end.offset:
            return
        if previous and previous != start:
            self._saved.departed.append(previous)
        self._saved.files[_key(file)] = end
        self._save()

    def keep_only(self, files: Collection[Path]) -> None:
        if gone := sorted(self._saved.files.keys() - set(map(_key, files))):
            self._saved.departed += map(self._saved.files.pop, gone)
            self._save()

    def _read(self) -> _Saved:
        try:
            content = self.path.read_bytes()
            version = msgspec.json.decode(content, type=_Versioned).version
            if version > FORMAT_VERSION:
                raise TiebreakError(
                    f"{self.path} has format version {version}, and this Tiebreak reads up to "
                    f"{FORMAT_VERSION}. It was left untouched: upgrade Tiebreak"
                )
            return msgspec.json.decode(content, type=_Saved)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return _Saved(FORMAT_VERSION)

    def _save(self) -> None:
        del self._saved.departed[:-_DEPARTED_KEPT]
        draft = self.path.with_suffix(".tmp")
        draft.write_bytes(msgspec.json.encode(self._saved))
        # Dying here leaves the last checkpoints whole.
        draft.replace(self.path)


def _key(file: Path) -> str:
    return os.fsencode(file).decode(errors="backslashreplace")
