"""The folder or object store that holds the mirror's files."""

import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import msgspec
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from analytics.public.columns import TABLES
from formats.errors import BadInput

_MANIFEST = "tiebreak.json"
_PATIENCE = timedelta(seconds=20)  # the next update tries again, and a shutdown would have to wait


class Manifest(msgspec.Struct):
    store: str | None = None  # whose mirror it is
    versions: dict[str, int] = {}  # of the tables, after the last whole update
    erasures: str | None = None  # a digest of those that have reached the files
    retired: dict[str, float] = {}  # when each replaced file may go


class Bucket:
    def __init__(self, location: str) -> None:
        self.url, self.files = _opened(location)
        self.sizes = {
            file["path"]: file["size"]
            for table in TABLES
            for file in self.files.list(table).collect()
            if file["path"].endswith(".parquet") and "/_delta_log/" not in file["path"]
        }
        self.manifest = Manifest()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self.manifest = msgspec.json.decode(self.files.get(_MANIFEST).bytes(), type=Manifest)

    def save(self, manifest: Manifest) -> None:
        if manifest != self.manifest:
            self.files.put(_MANIFEST, msgspec.json.encode(manifest))
            self.manifest = manifest

    def keeps_old_versions(self) -> bool:
        """Of deleted files. Google numbers every object, so its answer says nothing."""
        version = self.files.put(_MANIFEST, msgspec.json.encode(self.manifest))["version"]
        return version not in (None, "null") and not self.url.startswith("gs:")

    def make_private(self) -> None:
        """The tables alone, as the folder may hold more. An ACL that names users is kept."""
        if isinstance(self.files, LocalStore):
            for table in TABLES:
                (folder := Path(str(self.files.prefix), table)).mkdir(exist_ok=True)
                if folder.stat().st_mode & 0o007:
                    folder.chmod(0o700)

    def delete(self, paths: list[str]) -> None:
        try:
            self.files.delete(paths)
        except BaseError:
            # OneLake refuses the client's deletions. Whoever was forgotten must still go.
            for path in filter(self.sizes.get, paths):
                self.files.put(path, b"")
            raise


def _opened(location: str) -> tuple[str, ObjectStore]:
    if re.match("(s3a?|gs|az|abfss?)://", location):
        return location.rstrip("/"), from_url(location, retry_config={"retry_timeout": _PATIENCE})
    if re.match(r"\W?\w{2,}:", location):
        raise BadInput("TIEBREAK_MIRROR must be a folder's path, or begin s3://, gs:// or abfss://")
    folder = Path(location).expanduser().resolve()
    if re.search("(?i)%[0-9a-f]{2}", str(folder)):
        raise BadInput("TIEBREAK_MIRROR has an escape such as %20, which Delta Lake would decode")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    # A writer that was killed leaves its draft, which is never listed and so never forgotten.
    for table in TABLES:
        for draft in (folder / table).rglob("*.parquet#*"):
            draft.unlink()
    return folder.as_uri(), LocalStore(folder, automatic_cleanup=True)
