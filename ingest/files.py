"""Imports files and folders."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from formats.compression import inflated
from formats.decoding import decode_block, decode_stream
from formats.errors import BadInput
from formats.framing import Block, blocks, is_binary, is_json_lines
from formats.producers import UNKNOWN_FORMAT
from formats.records import Decoded, Rejection
from ingest.intake import Outcome, take
from ingest.workers import Workers
from store.protocol import Store

# In a folder, only these are looked at. A file named outright is read whatever its name.
SUFFIXES = (".jsonl", ".ndjson", ".json", ".pb", ".eval")

_BLOCKS_ALONE = 16  # a smaller file is done before workers would have started
_UNDER_WAY = 6  # blocks at the workers, which bounds the memory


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
    workers: Workers[Store] | None = None,
) -> Outcome:
    """`progress` is told each time how many more of the file's bytes have been read.

    With `may_be_foreign` it can raise `ForeignFile`, rather than quarantine what may be private.
    """
    outcome, under_way = Outcome(), deque[Future[Outcome]]()
    take_piece = partial(_take, uploader=uploader, source=str(path))
    with ThreadPoolExecutor(_UNDER_WAY) as waiters:
        for number, piece in enumerate(_pieces(path, progress)):
            if may_be_foreign and number == 0 and _is_foreign(piece):
                raise ForeignFile
            if workers and isinstance(piece, Block) and number >= _BLOCKS_ALONE:
                under_way.append(waiters.submit(workers.run, take_piece, piece))
            else:
                outcome.add(take_piece(store, piece))
            if len(under_way) == _UNDER_WAY:
                outcome.add(under_way.popleft().result())
        for future in under_way:
            outcome.add(future.result())
    return outcome


def _pieces(path: Path, progress: Callable[[int], object]) -> Iterator[Decoded | Block]:
    """JSON Lines is left for later, since any process can decode a block of it."""
    try:
        with path.open("rb") as file, inflated(file) as content:
            reported = 0
            in_lines = not is_binary(content) and is_json_lines(content)
            for piece in blocks(content) if in_lines else decode_stream(content):
                yield piece
                progress(file.tell() - reported)
                reported = file.tell()
    except BadInput as error:
        yield Decoded(rejections=[Rejection(str(error))])
    except OSError as error:
        yield Decoded(rejections=[Rejection(f"cannot be read: {error.strerror}")])


def _decoded(piece: Decoded | Block) -> Iterator[Decoded]:
    return decode_block(piece) if isinstance(piece, Block) else iter([piece])


def _is_foreign(piece: Decoded | Block) -> bool:
    first = next(_decoded(piece), Decoded())
    return not first.entries and {each.reason for each in first.rejections} == {UNKNOWN_FORMAT}


def _take(store: Store, piece: Decoded | Block, uploader: str | None, source: str) -> Outcome:
    outcome = Outcome()
    for decoded in _decoded(piece):
        outcome.add(take(store, decoded, uploader, source))
    return outcome
