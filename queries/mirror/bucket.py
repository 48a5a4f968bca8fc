"""The folder or object store that holds the mirror, and what is known of each file in it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import IO

import msgspec
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from analytics.public.columns import TABLES
from formats.errors import TiebreakError

_MANIFEST = "_manifest.json"  # engines skip a name that begins with an underscore
_FILE = "data.parquet"
_OURS = re.compile(rf"\w+/(date=[0-9-]{{10}}/)?{re.escape(_FILE)}")


class _Written(msgspec.Struct, array_like=True):
    digest: str  # of its rows
    etag: str | None


def path_of(table: str, day: str | None = None) -> str:
    """One file for each, so that it is replaced in one step."""
    return f"{table}/{_FILE}" if day is None else f"{table}/date={day}/{_FILE}"


class Bucket:
    def __init__(self, store: ObjectStore) -> None:
        self._store = store
        etags = {
            each["path"]: _bare(each["e_tag"])
            for table in TABLES
            for each in store.list(table).collect()
            if _OURS.fullmatch(each["path"])
        }
        self.paths = set(etags)
        self._saved = self._read_manifest()
        # The manifest is believed only of a file that is still as it was written. So a run may
        # die between the two, and a file that somebody removed or replaced is written again.
        self._written = {
            path: each
            for path, each in self._saved.items()
            if path in etags and each.etag == etags[path]
        }

    def _read_manifest(self) -> dict[str, _Written]:
        try:
            return msgspec.json.decode(self._store.get(_MANIFEST).bytes(), type=dict[str, _Written])
        except (FileNotFoundError, msgspec.DecodeError):
            return {}

    def holds(self, path: str, digest: str) -> bool:
        return path in self._written and self._written[path].digest == digest

    def put(self, path: str, file: IO[bytes], digest: str) -> None:
        self._written[path] = _Written(digest, _bare(self._store.put(path, file)["e_tag"]))
        self.paths.add(path)

    def remove(self, path: str) -> None:
        self._store.delete(path)
        self._written.pop(path, None)
        self.paths.remove(path)

    def save_manifest(self) -> None:
        if self._written != self._saved:
            self._store.put(_MANIFEST, msgspec.json.encode(self._written, order="sorted"))
            self._saved = dict(self._written)


@contextmanager
def opened_bucket(location: str) -> Iterator[Bucket]:
    """From a folder's path, or a URL such as `s3://bucket/prefix`."""
    try:
        yield Bucket(_remote(location) if "://" in location else _local(location))
    except BaseError as error:
        cause = str(error).partition("\n\n")[0]  # what follows is for the library's developers
        raise TiebreakError(f"TIEBREAK_MIRROR cannot be written: {cause}") from None


def _remote(url: str) -> ObjectStore:
    if url.startswith("file:"):
        raise TiebreakError("TIEBREAK_MIRROR is a file: URL; give the folder's path")
    # The job's next run tries again, and a long wait here would hold up a shutdown.
    return from_url(url, retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=20)})


def _local(path: str) -> ObjectStore:
    folder = Path(path).expanduser()
    # A writer that was killed leaves its draft, which is never listed and so never forgotten.
    for table in TABLES:
        for draft in (folder / table).rglob(f"{_FILE}#*"):
            draft.unlink()
    return LocalStore(folder, mkdir=True, automatic_cleanup=True)


def _bare(etag: str | None) -> str | None:
    """Some stores quote it in one answer and not in another."""
    return etag and etag.strip('"')
