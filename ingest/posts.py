"""Stores the bodies that were posted: a large one on its own, and small ones together."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import NamedTuple

from formats.compression import inflated
from formats.errors import TooLarge
from formats.limits import BODY_BYTES, MIB
from formats.records import Collection, Decoded, Record
from formats.times import now_ms
from ingest.intake import Outcome, take
from store.erasing.tombstones import Tombstones, read_tombstones
from store.protocol import Store

Decoder = Callable[[bytes], Decoded]

BODY_TOO_LARGE = f"the body is over {BODY_BYTES // MIB} MiB once inflated; send smaller batches"

_TELEMETRY = (Collection.EVENTS, Collection.SPANS)


class Post(NamedTuple):
    body: bytes
    decode: Decoder
    uploader: str | None
    source: str


def store_post(store: Store, post: Post) -> Outcome:
    """Raises `BadInput`, having stored nothing, where the body as a whole cannot be used."""
    with inflated(BytesIO(post.body)) as content:
        body = content.read(BODY_BYTES + 1)
    if len(body) > BODY_BYTES:
        raise TooLarge(BODY_TOO_LARGE)
    return take(store, post.decode(body), post.uploader, post.source)


def store_together(store: Store, posts: Sequence[Post]) -> list[Outcome | Exception]:
    """Uncompressed posts, in one write. Each gets its own answer, or its own failure."""
    tombstones, received_at = read_tombstones(store), now_ms()
    batch: defaultdict[Collection, list[Record]] = defaultdict(list)

    def add(post: Post) -> list[bytes] | Outcome | Exception:
        try:
            decoded = post.decode(post.body)
            if not _is_plain(decoded, post.uploader, tombstones):
                return take(store, decoded, post.uploader, post.source)
        except Exception as error:
            return error
        records = [entry.to_record(post.uploader, received_at) for entry in decoded.entries]
        for entry, record in zip(decoded.entries, records, strict=True):
            batch[entry.collection].append(record)
        return [record.id for record in records]

    def answer(ids: list[bytes]) -> Outcome:
        own = new.intersection(ids)
        new.difference_update(own)  # for a later post, they are duplicates
        return Outcome(accepted=len(own), duplicates=len(ids) - len(own), errors=[])

    added = list(map(add, posts))
    new = {id_ for collection, records in batch.items() for id_ in store.add(collection, records)}
    return [answer(each) if isinstance(each, list) else each for each in added]


def _is_plain(decoded: Decoded, uploader: str | None, tombstones: Tombstones) -> bool:
    """Whether storing its entries is all that `take` would do."""
    return not decoded.rejections and all(
        entry.counted and entry.collection in _TELEMETRY and not tombstones.refuses(entry, uploader)
        for entry in decoded.entries
    )
