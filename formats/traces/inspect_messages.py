"""An Inspect sample's messages. Each is a row of its own, and a call names ranges of them.

Every call repeats the conversation so far, so copying its input out would be quadratic.
"""

from bisect import bisect_left, insort
from functools import partial
from typing import Any

from formats.text_format import counted
from formats.traces.spans import Row, Span

Ranges = list[list[int]]  # half-open

_STORED_WITHOUT = (
    "An earlier version of Tiebreak stored this call with only the start of its system prompt "
    "and of its last user message. Import the log again to see all of them."
)


def is_message(row: Row) -> bool:
    return row.format == "inspect" and "message" in row.context


class MessagePool:
    def __init__(self) -> None:
        self._messages: dict[int, dict[str, Any]] = {}
        self._all: list[int] = []
        self._system: list[int] = []
        self._user: list[int] = []

    def add(self, row: Row) -> None:
        if (index := row.context["message"]) in self._messages:
            return
        self._messages[index] = row.data
        insort(self._all, index)
        if row.data.get("role") in ("system", "user"):
            insort(self._system if row.data["role"] == "system" else self._user, index)

    def link(self, call: Span, row: Row) -> Any:
        """Gives a model call its messages, and answers with those that a timeline needs."""
        ranges: Ranges = row.context.get("refs") or row.data.get("input_refs") or []
        missing = sum(end - begin - len(_within(self._all, begin, end)) for begin, end in ranges)
        if missing and "input" in row.context:
            call.request, call.lacks = row.context["input"], _STORED_WITHOUT
        elif ranges:
            call.request = partial(self._listed, ranges)
            if missing:
                call.lacks = f"{counted(missing, 'message')} not stored: too large, or deleted."
            return self._essentials(ranges)
        return call.request

    def _listed(self, ranges: Ranges) -> list[dict[str, Any]]:
        places = (place for begin, end in ranges for place in _within(self._all, begin, end))
        return [self._messages[self._all[place]] for place in places]

    def _essentials(self, ranges: Ranges) -> list[dict[str, Any]]:
        """The first system message and the last user message."""
        system = [self._system[p] for r in ranges for p in _within(self._system, *r)[:1]]
        user = [self._user[p] for r in ranges for p in _within(self._user, *r)[-1:]]
        return [self._messages[index] for index in system[:1] + user[-1:]]


def _within(indexes: list[int], begin: int, end: int) -> range:
    """The places, in a sorted list, of the indexes in [begin, end)."""
    return range(bisect_left(indexes, begin), bisect_left(indexes, end))
