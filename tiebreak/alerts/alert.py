"""An alert, and the causes that decide whether it is news."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal
from urllib.parse import urlencode

Level = Literal["info", "success", "warning", "failure"]

_MOST_LINES = 10


@dataclass(frozen=True)
class Alert:
    title: str
    lines: Sequence[str]
    page: str  # of the dashboard: its path and query
    level: Level = "warning"
    causes: frozenset[str] = frozenset()  # it is sent when one of them is new


# An alert's topic lists all that now holds of one kind. A cause that leaves it has ended.
Topics = Mapping[str, Sequence[Alert]]


def causes(*identities: object) -> frozenset[str]:
    """Digests, so that the store keeps no name that `forget` would have to find."""
    return frozenset(blake2b(str(each).encode(), digest_size=8).hexdigest() for each in identities)


def page(path: str, **query: str) -> str:
    return f"{path}?{urlencode(query)}"


def first_few(lines: Iterable[str]) -> list[str]:
    """Chat services refuse or cut a long message."""
    lines = list(lines)
    more = len(lines) - _MOST_LINES
    return lines if more <= 1 else [*lines[:_MOST_LINES], f"…and {more:,} more"]


def short(text: str, length: int = 60) -> str:
    """Names and tags are free text, and get one line."""
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"
