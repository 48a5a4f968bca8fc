"""Imports files and folders."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from formats.batching import one_ahead
from formats.decoding import decode_stream
from formats.errors import BadInput
from formats.events import UNKNOWN_FORMAT
from formats.framing import inflated
from formats.records import Decoded, Rejection
from ingest.intake import Outcome, take
from store.protocol import Store

# In a folder, only these are looked at. A file named outright is read whatever its name.
SUFFIXES = (".jsonl", ".ndjson", ".json", ".pb", ".eval")


def find_files(paths: Iterable[Path]) -> list[Path]:
    files = []
    for path in paths:
        if path.is_dir():
            found = sorted(filter(_looks_like_data, path.rglob("*")))
            if not found:
                raise BadInput(f"{path} holds no {', '.join(SUFFIXES)} file, plain or gzipped")
            files += found
        elif path.is_file():
            files.append(path)
        else:
            raise BadInput(f"{path} is not a file or a folder")
    return list(dict.fromkeys(files))


def _looks_like_data(path: Path) -> bool:
    # Rotation appends to a name (events.jsonl.1.gz), and macOS adds a ._ twin when it zips a file.
    known = any(suffix.lower() in SUFFIXES for suffix in path.suffixes)
    return known and not path.name.startswith("._") and path.is_file()


class ForeignFile(Exception):
    """Sound JSON in none of our formats, such as the settings beside a tester's events."""


def import_file(
    store: Store,
    path: Path,
    uploader: str | None = None,
    progress: Callable[[int], object] = lambda _: None,
    *,
    may_be_foreign: bool = False,
) -> Outcome:
    """`progress` is told each time how many more of the file's bytes have been read.

    With `may_be_foreign` it can raise `ForeignFile`, rather than quarantine what may be private.
    """
    outcome = Outcome()
    for decoded in one_ahead(_decode_file(path, progress)):
        reasons = {rejection.reason for rejection in decoded.rejections}
        if may_be_foreign and not decoded.entries and reasons == {UNKNOWN_FORMAT}:
            raise ForeignFile
        may_be_foreign = False
        outcome.add(take(store, decoded, uploader, str(path)))
    return outcome


def _decode_file(path: Path, progress: Callable[[int], object]) -> Iterator[Decoded]:
    try:
        with path.open("rb") as file, inflated(file) as content:
            reported = 0
            for decoded in decode_stream(content):
                yield decoded
                progress(file.tell() - reported)
                reported = file.tell()
    except BadInput as error:
        yield Decoded(rejections=[Rejection(str(error))])
    except OSError as error:
        yield Decoded(rejections=[Rejection(f"cannot be read: {error.strerror}")])
