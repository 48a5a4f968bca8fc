"""Finds the files that may have new lines.

It polls. Change notifications come late on Windows while the writer keeps a file open, and not at
all on network shares. A poll of a quiet tree costs one `stat` for each folder and each file.
"""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_SKIPPED_FOLDERS = {"node_modules", ".git"}
_NOT_TEXT = (".7z", ".bz2", ".lock", ".tar", ".xz", ".zip", ".zst")
_NUMBERED = re.compile(r"(.+?)[._-][0-9][0-9._-]*(\.jsonl)")
_SUFFIXED = re.compile(r"\.jsonl.|\.[0-9]+$|\.gz$", re.IGNORECASE)
# FAT keeps times to two seconds: until then, a further change can leave a stamp as it is.
_SETTLED_SECONDS = 3

Stamp = tuple[int, ...]


class _Listing(NamedTuple):
    stamp: Stamp | None
    folders: list[Path]
    files: list[Path]


class Finder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[Path, _Listing] = {}
        self.unreadable: dict[Path, str] = {}  # the folders that the last walk could not list

    def files(self) -> dict[Path, Stamp | None]:
        """Every JSON Lines file, rotated ones too. An equal stamp means an unchanged file."""
        self.unreadable = {}
        if self._root.is_file():
            return {path: _stamp(path) for path in _with_rotated(self._root)}
        self._listings = dict(self._walk())
        found = (path for listing in self._listings.values() for path in listing.files)
        return {path: _stamp(path) for path in sorted(found)}

    def _walk(self) -> Iterator[tuple[Path, _Listing]]:
        pending = [self._root]
        while pending:
            folder = pending.pop()
            stamp, listing = _stamp(folder), self._listings.get(folder)
            try:
                if not (listing and stamp and listing.stamp == stamp):
                    listing = _list(folder, stamp)
            except FileNotFoundError:
                continue
            except OSError as error:
                self.unreadable[folder] = f"cannot be read: {error.strerror}"
                continue
            yield folder, listing
            pending += listing.folders


def is_rotated(file: Path) -> bool:
    """Such as events.jsonl.1, or events.1.jsonl beside events.jsonl."""
    if numbered := _NUMBERED.fullmatch(file.name):
        return file.with_name(numbered[1] + numbered[2]).exists()
    return bool(_SUFFIXED.search(file.name))


def _with_rotated(file: Path) -> list[Path]:
    """Such as routes.jsonl.1 and routes.jsonl-20260511.gz, which may end in lines not yet sent."""
    rotated = re.compile(re.escape(file.name) + r"[.-][0-9][0-9._-]*(\.gz)?")
    return [*sorted(each for each in file.parent.glob("*") if rotated.fullmatch(each.name)), file]


def _list(folder: Path, stamp: Stamp | None) -> _Listing:
    listing = _Listing(stamp, [], [])
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if entry.name not in _SKIPPED_FOLDERS:
                    listing.folders.append(folder / entry.name)
            elif _is_json_lines(entry.name.lower()) and entry.is_file():
                listing.files.append(folder / entry.name)
    return listing


def _is_json_lines(name: str) -> bool:
    # A leading dot marks an editor's swap file, or the twin that macOS adds.
    return ".jsonl" in name and not name.startswith(".") and not name.endswith(_NOT_TEXT)


def _stamp(path: Path) -> Stamp | None:
    """None where a stamp cannot be trusted to change with the content."""
    try:
        stat = path.stat()
    except OSError:
        return None
    if abs(time.time() - max(stat.st_mtime, stat.st_ctime)) < _SETTLED_SECONDS:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
