"""The scan of `@collision similar`: actions, and the cosines between their texts.

Nearly all of a file is pairs that repeat their actions' names and descriptions. So a record is one
action, with the scores of its pairs packed beside it.
"""

import struct
from collections import defaultdict
from hashlib import sha256
from math import nan
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from formats.cleaning import check_size, clean, load
from formats.errors import BadInput, TooLarge
from formats.limits import MOST_ACTIONS
from formats.typeagent.scan_records import (
    Head,
    Items,
    Name,
    ScanKind,
    entries_of,
    good_rows,
    numbered,
    parse,
    without,
)
from formats.validation import explain

VECTOR_KEYS = ("desc", "params", "combined", "nameShape", "agentContext", "agentAndAction")
KEPT_FROM = 0.5  # a scan holds only the pairs with some score this high

T = TypeVar("T")
_MOST_BAD_PAIRS = 1000
_Cosine = Annotated[float, Meta(ge=-1.001, le=1.001)]  # rounding takes some just past 1
_Scores = msgspec.defstruct("_Scores", [(key, _Cosine | None, None) for key in VECTOR_KEYS])


class _Key(Struct, rename="camel", frozen=True, gc=False):
    schema_name: Name
    action_name: Name


class _Entry(Struct, rename="camel"):
    schema_name: Name
    action_name: Name
    description: str | None = None
    vector_texts: dict[str, str | None] = {}


class _Pair(Struct, rename="camel", gc=False):
    key_a: _Key
    key_b: _Key
    scores: _Scores  # type: ignore[valid-type]


class ActionRow(Struct, rename="camel"):
    entry: _Entry
    cache_keys: dict[str, str]  # by vector key. Made before masking, which would change them
    partners: list[int]  # the position of `keyB`, in each pair that has this action as `keyA`
    # By vector key, a little-endian float64 for each partner, or NaN. Clusters depend on the
    # order of scores that differ in the ninth digit, so nothing shorter will do.
    scores: dict[str, bytes]


SIMILARITY_SCAN = ScanKind("similarity scan", "similarity-scans", Head, ActionRow, "action")


def unpack_similarity_text(text: bytes) -> Items | None:
    """As `unpack_similarity`, but with only one pair parsed at a time."""
    try:
        top = msgspec.json.decode(text, type=dict[str, Raw])
        scan = msgspec.json.decode(top.get("scan", b"{}"), type=dict[str, Raw])
        pairs = msgspec.json.decode(scan["pairs"], type=list[Raw])
    except (KeyError, ValueError, RecursionError) as error:
        if "truncated" in str(error):
            raise BadInput("is not complete JSON: it is cut short") from None
        return None  # the usual path says what is wrong, and where
    head = {name: load(bytes(raw)) for name, raw in without(top, "scan", "applied").items()}
    rest = {name: load(bytes(raw)) for name, raw in without(scan, "pairs").items()}
    return unpack_similarity(head | {"scan": rest | {"pairs": pairs}})


def unpack_similarity(value: dict[str, Any]) -> Items | None:
    """None where it is no similarity scan."""
    scan = value.get("scan")
    if not isinstance(scan, dict) or not ("entries" in scan or "pairs" in scan):
        return None
    actions, rejections = _Actions(), Items()
    entries = list(
        good_rows(numbered("scan.entries", scan.get("entries")), actions.add, rejections)
    )
    if len(entries) > MOST_ACTIONS:
        raise TooLarge(f"scan.entries has over {MOST_ACTIONS:,} actions; scan fewer schemas")
    pairs = 0
    for place in numbered("scan.pairs", scan.get("pairs")):
        pairs += len(list(good_rows([place], actions.pair, rejections)))
        if len(rejections) > _MOST_BAD_PAIRS:
            first = rejections[0].reason  # type: ignore[union-attr]
            raise BadInput(f"over {_MOST_BAD_PAIRS:,} rows are bad. The first is {first}")
    if rejections and not pairs:
        return rejections  # it would pass for a scan that found nothing
    # `applied` is a strategy's view of the pairs, which is recomputed.
    head = without(value, "scan", "applied") | without(scan, "entries", "pairs")
    bodies = [actions.body(position, entry) for position, entry in enumerate(entries)]
    return rejections + entries_of(SIMILARITY_SCAN, head, bodies)


class _Actions:
    def __init__(self) -> None:
        self._positions: dict[_Key, int] = {}
        self._scores: defaultdict[int, dict[int, Any]] = defaultdict(dict)

    def add(self, entry: Any) -> dict[str, Any]:
        parse(body := clean(entry), _Entry)
        if (key := _converted(entry, _Key)) in self._positions:
            raise BadInput(f"{_name(key)} is listed twice")
        self._positions[key] = len(self._positions)
        texts = entry.get("vectorTexts", {})
        keys = {name: _cache_key(name, texts[name]) for name in VECTOR_KEYS if texts.get(name)}
        return {"entry": Raw(body), "cacheKeys": keys}

    def pair(self, row: Any) -> None:
        pair = _converted(load(bytes(row)) if isinstance(row, Raw) else row, _Pair)
        a, b = self._position(pair.key_a, "keyA"), self._position(pair.key_b, "keyB")
        if a == b:
            raise BadInput(f"keyA and keyB are both {_name(pair.key_a)}")
        if b in self._scores[a] or a in self._scores[b]:
            raise BadInput(f"{_name(pair.key_a)} and {_name(pair.key_b)} are paired twice")
        self._scores[a][b] = msgspec.structs.astuple(pair.scores)

    def _position(self, key: _Key, field: str) -> int:
        if key not in self._positions:
            raise BadInput(f"{field} is {_name(key)}, which is not in scan.entries")
        return self._positions[key]

    def body(self, position: int, entry: dict[str, Any]) -> bytes:
        own = self._scores[position]
        scores = {
            key: struct.pack(f"<{len(own)}d", *(nan if each is None else each for each in column))
            for key, column in zip(VECTOR_KEYS, zip(*own.values(), strict=True), strict=False)
        }
        body = msgspec.json.encode(entry | {"partners": list(own), "scores": scores})
        check_size(body, None)
        return body


def _converted(value: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise BadInput(explain(error)) from None
    except UnicodeError:
        raise BadInput("has a key that is not valid Unicode") from None


def _name(key: _Key) -> str:
    return f"{key.schema_name:.80}.{key.action_name:.80}"


def _cache_key(vector_key: str, text: str) -> str:
    # Node writes a lone surrogate as U+FFFD before it hashes.
    mended = f"{vector_key}\n{text}".encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return f"{vector_key}:{sha256(mended.encode()).hexdigest()[:16]}"
