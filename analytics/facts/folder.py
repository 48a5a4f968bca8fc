"""A folder of derived Parquet files that several processes can share.

Files are written once, under new names, and become visible together when the manifest that lists
them is replaced. Whatever is wrong with the folder, the remedy is the same: `load` gives None, and
the caller derives everything again from the store.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Generic, TypeVar
from uuid import uuid4

import msgspec
import polars as pl
from filelock import FileLock
from xxhash import xxh3_64_hexdigest

from formats.limits import MIB

Contents = TypeVar("Contents")
File = TypeVar("File")

_MANIFEST, _DRAFT = "manifest.json", "manifest.json.draft"
_GRACE_SECONDS = 120  # for queries that began before a file was replaced
_SMALL_FILES = 8  # in one list, before some are joined
_FULL_BYTES = 16 * MIB  # a file this large is never joined


class _Seal(msgspec.Struct, array_like=True):
    size: int
    modified: int
    digest: str


class _Manifest(msgspec.Struct):
    version: str
    contents: msgspec.Raw
    files: dict[str, _Seal]
    retired: dict[str, float]  # when each replaced file may go


class DerivedFolder(Generic[Contents]):
    """`Contents` is the caller's own msgspec type: its cursor, and which file holds what."""

    def __init__(self, path: Path, contents: type[Contents], version: object) -> None:
        self.path = path
        self._prefix = f"{path}{os.sep}"
        self._contents = contents
        self._version = f"{version}/polars-{pl.__version__}"  # polars' hashes vary by release
        self._files: dict[str, _Seal] = {}
        self._retired: dict[str, float] = {}
        self._unpublished: set[str] = set()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this from `load` to `publish`. The system releases it if the process dies."""
        self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.path.with_suffix(".lock"), poll_interval=0.01):
            self._unpublished = set()
            try:
                yield
            finally:
                self._remove(self._unpublished)  # or each failure would fill the disk further

    def load(self, *, verify: bool = False) -> Contents | None:
        """None unless every file is as it was published. `verify` reads them to be sure."""
        self._files, self._retired = {}, {}
        try:
            manifest = msgspec.json.decode((self.path / _MANIFEST).read_bytes(), type=_Manifest)
            if manifest.version != self._version:
                return None
            if not all(self._intact(*file, verify) for file in manifest.files.items()):
                return None
            self._files, self._retired = manifest.files, manifest.retired
            self._remove(name for name, due in self._retired.items() if due <= time.time())
            return msgspec.json.decode(manifest.contents, type=self._contents)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return None

    def _intact(self, name: str, seal: _Seal, verify: bool) -> bool:
        status = os.stat(self._path_of(name))  # noqa: PTH116
        if (status.st_size, status.st_mtime_ns) == (seal.size, seal.modified) and not verify:
            return True
        return xxh3_64_hexdigest((self.path / name).read_bytes()) == seal.digest

    def write(self, label: str, frame: pl.DataFrame) -> str:
        """Returns the new file's name. The label is for people, and must not be users' text."""
        frame.write_parquet(buffer := BytesIO(), compression="lz4")
        return self.write_bytes(label, "parquet", buffer.getvalue())

    def write_bytes(self, label: str, suffix: str, content: bytes) -> str:
        name = f"{label}.{uuid4().hex[:12]}.{suffix}"
        self._unpublished.add(name)
        _write_durably(self.path / name, content)
        modified = (self.path / name).stat().st_mtime_ns
        self._files[name] = _Seal(len(content), modified, xxh3_64_hexdigest(content))
        return name

    def compact(
        self,
        files: list[File],
        join: Callable[[list[File]], File],
        name: Callable[[File], str] = str,
    ) -> None:
        """Call it after appending to `files`. It may put the file that `join` writes for several.

        Joining the newest files of like size keeps them few, and rewrites a row only a few times.
        """
        sizes = ((each, self._files[name(each)].size) for each in files)
        small = [(each, size) for each, size in sizes if size < _FULL_BYTES]
        if len(small) <= _SMALL_FILES:
            return
        run: list[File] = []
        total = 0
        for each, size in reversed(small):
            if len(run) >= 2 and (size > 2 * total or total >= _FULL_BYTES):
                break
            run, total = [each, *run], total + size
        joined = join(run)
        files[:] = [*(each for each in files if each not in run), joined]

    def scan(self, names: Iterable[str], schema: pl.Schema) -> pl.LazyFrame:
        if paths := list(map(self._path_of, names)):
            return pl.scan_parquet(paths, schema=schema, glob=False, hive_partitioning=False)
        return pl.LazyFrame(schema=schema)

    def _path_of(self, name: str) -> str:
        """As text: with thousands of files, making a `Path` of each would slow every refresh."""
        return self._prefix + name

    def publish(self, contents: Contents, files: Iterable[str], *, purge: bool = False) -> None:
        """`files` are those still in use. With `purge`, the others go at once."""
        self._files = {name: self._files[name] for name in files}
        now = time.time()
        unused = set(os.listdir(self.path)) - self._files.keys() - {_MANIFEST, _DRAFT}  # noqa: PTH208
        due = {
            name: 0 if purge else self._retired.get(name, now + _GRACE_SECONDS) for name in unused
        }
        self._retired = {name: when for name, when in due.items() if when > now}
        encoded = msgspec.Raw(msgspec.json.encode(contents))
        draft = self.path / _DRAFT
        manifest = _Manifest(self._version, encoded, self._files, self._retired)
        _write_durably(draft, msgspec.json.encode(manifest))
        # Dying before this line leaves the old manifest, and files that the next one retires.
        draft.replace(self.path / _MANIFEST)
        unseen, self._unpublished = self._unpublished & unused, set()
        self._remove(unseen | (unused - self._retired.keys()))

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(PermissionError):  # Windows, while a reader has it open
                (self.path / name).unlink(missing_ok=True)


def _write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
