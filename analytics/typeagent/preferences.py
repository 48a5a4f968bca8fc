"""Writes TypeAgent's collisionPreferences.json."""

import json
import string
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from formats.errors import BadInput
from formats.routing import split_name
from store.files import replace_file

FILE_NAME = "collisionPreferences.json"

_COLLATED = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$" + string.digits + string.ascii_lowercase


class _Entry(msgspec.Struct):
    key: str
    chosen: dict[str, Any]


class _File(msgspec.Struct, rename="camel"):
    schema_version: Literal[1]
    preferences: list[_Entry]


class Written(NamedTuple):
    path: Path
    added: int
    overruled: list[str]  # the keys for which the file already had another choice


def write_preferences(out: Path, chosen: Iterable[tuple[Sequence[str], str]]) -> Written:
    """To that file, or into that folder. What it already holds may be the user's own, and stays."""
    path = out if out.suffix.lower() == ".json" else out / FILE_NAME
    document = _read(path)
    held = {entry["key"]: entry["chosen"] for entry in document["preferences"]}
    fitted = [_preference(candidates, action) for candidates, action in chosen]
    added = [entry for entry in fitted if entry["key"] not in held]
    document["preferences"] += added
    replace_file(path, json.dumps(document, indent=2).encode())
    differing = (one for one in fitted if held.get(one["key"], one["chosen"]) != one["chosen"])
    return Written(path, len(added), [entry["key"] for entry in differing])


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {"schemaVersion": 1, "preferences": []}
    try:
        document: dict[str, Any] = json.loads(path.read_text("utf-8-sig"))
        msgspec.convert(document, _File)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise BadInput(f"{path} is no {FILE_NAME}, and was left as it is: {error}") from None
    return document


def _preference(candidates: Sequence[str], action: str) -> dict[str, Any]:
    names = sorted(candidates, key=collation_key)
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {
        "key": "|".join(names),
        "candidateSet": list(map(_member, names)),
        "chosen": _member(action),
        "origin": "explicit",
        "createdAt": now,
        "updatedAt": now,
        "hitCount": 0,
    }


def _member(name: str) -> dict[str, str]:
    return dict(zip(("schemaName", "actionName"), split_name(name), strict=True))


def collation_key(name: str) -> tuple[object, ...]:
    """JavaScript's `localeCompare`, for Latin names: by letters, then accents, then lower case."""
    decomposed = unicodedata.normalize("NFD", name)
    letters = [letter for letter in decomposed if not unicodedata.combining(letter)]
    folded = "".join(letters).lower()
    ranks = [_COLLATED.find(letter) if letter.isascii() else ord(letter) for letter in folded]
    return ranks, decomposed.lower(), [letter.isupper() for letter in letters]
