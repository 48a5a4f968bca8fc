"""What a reviewer may need beside a request's words: the turns before it, and what its tools do."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from analytics.traces.calls import excerpt
from analytics.traces.routes import routes_of
from analytics.traces.turns import Turn
from formats.cleaning import clean_text
from formats.phrases import phrase_of
from formats.records import Collection
from formats.result import Result
from formats.traces.messages import Message
from formats.traces.records import read_trace
from formats.traces.spans import by_trace
from store.protocol import Store

_EARLIER = 20  # messages


class Said(Result):
    role: str
    text: str


class Surroundings(NamedTuple):
    descriptions: dict[str, list[str]]
    earlier: list[Said]


def surroundings(
    stores: Sequence[Store], traces: Mapping[str, Sequence[str]]
) -> dict[str, Surroundings]:
    """By phrase, from the traces in which each side answered it."""
    ids = {trace_id for own in traces.values() for trace_id in own}
    bodies = (one.body for store in stores for one in sorted(store.find(Collection.SPANS, *ids)))
    turns: defaultdict[tuple[str, str], list[Turn]] = defaultdict(list)
    for trace_id, spans in by_trace(read_trace(bodies)).items():
        for route in routes_of(spans):
            turns[trace_id, phrase_of(clean_text(route.turn.text or ""))].append(route.turn)
    return {
        phrase: _of([turn for trace_id in own for turn in turns[trace_id, phrase][:1]])
        for phrase, own in traces.items()
    }


def _of(turns: list[Turn]) -> Surroundings:
    """Two descriptions of a tool are in alphabetical order, so that neither shows its side."""
    descriptions: defaultdict[str, set[str]] = defaultdict(set)
    for turn in turns:
        for name, text in turn.offered.items():
            descriptions[clean_text(name)].update(filter(None, [excerpt(text)]))
    earlier = turns[0].earlier[-_EARLIER:] if turns else []
    return Surroundings(
        {name: sorted(texts) for name, texts in descriptions.items() if texts}, list(_said(earlier))
    )


def _said(messages: list[Message]) -> Iterable[Said]:
    for message in messages:
        calls = (f"[calls {call.name}]" for call in message.tool_calls)
        if text := excerpt(" ".join(filter(None, (message.text, *calls)))):
            yield Said(role=clean_text(message.role), text=text)
