"""The grammar matcher's steps in a resolution trace, and the debug info that explains them."""

from typing import Any, NamedTuple

from msgspec import Struct

from formats.traces.values import validated
from formats.typeagent.resolutions import Part


class MatcherEvent(Struct, rename="camel", gc=False):
    kind: str
    seq: int | None = None
    input_pos: int = 0  # in UTF-16 code units, as is `end_pos`
    end_pos: int | None = None
    rule: str | None = None
    depth: int | None = None
    result: str | None = None
    part: int | str | None = None
    part_kind: str | None = None


class MatcherTrace(Struct):
    events: list[MatcherEvent] = []
    input: str | None = None


class Match(Struct, rename="camel"):
    """One side's grammar node."""

    trace: MatcherTrace | None = None
    chosen_rule: str | None = None
    debug_info_digest: str | None = None
    grammar_hash: str | None = None


class _Position(Struct):
    line: int | None = None  # from 0


class _Range(Struct):
    start: _Position | None = None


class _Place(Struct, rename="camel"):
    file_id: str | None = None
    display_path: str | None = None
    range: _Range | None = None


class _DebugInfo(Struct, rename="camel"):
    part_labels: list[tuple[int | str, str]] = []
    part_rules: list[tuple[int | str, str]] = []
    parts: list[tuple[int | str, _Place]] = []


class GrammarPart(NamedTuple):
    label: str | None = None
    rule: str | None = None
    file: str | None = None
    line: int | None = None  # from 1, as an editor shows it


def matches_of(row: Part) -> tuple[Match, Match]:
    """A's and B's. Read only when asked for, so that a diff does not depend on them."""

    def match(side: str) -> Match:
        nodes = (node for node in row.data[side]["nodes"] if node["kind"] == "grammar-match")
        return validated(next(nodes, {}), Match, f"grammar node on side {side.upper()}")

    return match("a"), match("b")


def grammar_parts(debug_info: Any) -> dict[str, GrammarPart]:
    """By a step's `part`, as text."""
    info = validated(debug_info, _DebugInfo, "debugInfo")
    labels, rules, places = dict(info.part_labels), dict(info.part_rules), dict(info.parts)

    def part(id_: int | str) -> GrammarPart:
        place = places.get(id_, _Place())
        line = place.range.start.line if place.range and place.range.start else None
        file = place.display_path or place.file_id
        return GrammarPart(
            labels.get(id_), rules.get(id_), file, None if line is None else line + 1
        )

    return {str(id_): part(id_) for id_ in {*labels, *rules, *places}}
