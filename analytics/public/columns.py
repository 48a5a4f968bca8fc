"""The columns of the public tables."""

from typing import Literal

import polars as pl

from formats.errors import NotFound
from formats.result import Result

Type = Literal["text", "integer", "number", "boolean", "timestamp"]

TYPES: dict[Type, pl.DataType] = {
    "text": pl.String(),
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "timestamp": pl.Datetime("ms", "UTC"),
}


class Column(Result):
    name: str
    type: Type
    description: str


class Table(Result):
    name: str
    description: str
    columns: list[Column]


class Tables(Result):
    tables: list[Table]


_Column = tuple[str, Type, str]


def _table(name: str, description: str, *columns: _Column) -> Table:
    own = [Column(name=name, type=type_, description=text) for name, type_, text in columns]
    return Table(name=name, description=description, columns=own)


_EXPERIMENT: _Column = ("experiment", "text", "The experiment's id, or `untagged`")
_KIND: _Column = ("kind", "text", "The detection point")
_EVENT: tuple[_Column, ...] = (
    ("event_id", "text", "The event's id, as in the API"),
    ("timestamp", "timestamp", "When the collision happened"),
    _EXPERIMENT,
    _KIND,
    ("strategy", "text", "The strategy that ran"),
)
_WHO: tuple[_Column, ...] = (
    ("tester", "text", "A name, a traceId, or `session <id>` where nobody is known"),
    ("session_id", "text", "TypeAgent's sessionId: a date, which testers share"),
    ("request_id", "text", "TypeAgent's requestId"),
)

_ALL = (
    _table(
        "collisions",
        "One row for each collision event, its copies merged",
        *_EVENT,
        *_WHO,
        ("request", "text", "What the user said, with secrets masked"),
        ("classifier", "text", "How the collision was detected"),
        ("chosen_schema", "text", "The strategy's pick; null where it made none"),
        ("chosen_action", "text", "That pick's action"),
        ("first_match_schema", "text", "What first-match would have picked"),
        ("first_match_action", "text", "That pick's action"),
        ("diverged", "boolean", "The two picks differ; null unless both are known"),
        ("elapsed_ms", "number", "Time spent choosing among the candidates"),
        ("note", "text", "The strategy's own remark"),
    ),
    _table(
        "candidates",
        "One row for each candidate of each collision event",
        *_EVENT,
        ("position", "integer", "Its place in the event's list, from 1"),
        ("schema_name", "text", "Its schema"),
        ("action_name", "text", "Its action"),
        ("score", "number", "Its score, where the point has one"),
        ("matched_count", "number", "TypeAgent's matchedCount"),
        ("non_optional_count", "number", "TypeAgent's nonOptionalCount"),
        ("wildcard_char_count", "number", "TypeAgent's wildcardCharCount"),
        ("priority_rank", "number", "Its agent's rank; the lowest wins"),
    ),
    _table(
        "pairs",
        "One row for every two distinct actions among a collision event's candidates",
        *_EVENT,
        ("schema_a", "text", "The schema that sorts first"),
        ("action_a", "text", "Its action"),
        ("schema_b", "text", "The other schema, which may be the same one"),
        ("action_b", "text", "Its action"),
        ("same_agent", "boolean", "Both schemas belong to one agent"),
    ),
    _table(
        "requests",
        "One row for each request received, whether or not it collided",
        ("timestamp", "timestamp", "When it was received"),
        _EXPERIMENT,
        *_WHO,
    ),
    _table(
        "colliding_requests",
        "One row for each request and point at which it collided",
        ("timestamp", "timestamp", "When it was received, or else when it first collided"),
        _EXPERIMENT,
        _KIND,
        *_WHO,
        ("received", "boolean", "It is in `requests` too"),
        ("elapsed_ms", "number", "Summed over its collision events at this point"),
        ("duration_ms", "integer", "From received to completed"),
        ("in_database", "boolean", "It has a database copy, so feedback could have been seen"),
        ("rating", "text", "The latest feedback: `up`, `down` or null"),
        ("category", "text", "That feedback's category, such as `wrong-agent`"),
        ("rounds", "integer", "Times that the user was asked to clarify"),
        ("resolved", "boolean", "An action or a pick followed the last of those rounds"),
        ("loops", "boolean", "The user was asked about the same candidates twice"),
    ),
    _table(
        "scan_pairs",
        "One row for each pair in the newest static scan",
        ("timestamp", "timestamp", "When the scan was made"),
        ("schema_a", "text", "One schema, as the scan names it"),
        ("action_a", "text", "What it makes of the witness"),
        ("schema_b", "text", "The other schema"),
        ("action_b", "text", "What it makes of the witness"),
        ("tier", "integer", "3 is deliberate, 2 has placeholders, 1 is the rest"),
        ("witness_text", "text", "A request that both grammars accept"),
    ),
    _table(
        "probe_phrases",
        "One row for each phrase in the newest probe run",
        ("timestamp", "timestamp", "When the run was made"),
        ("phrase", "text", "The phrase"),
        ("expected_schema", "text", "The schema that it is meant for"),
        ("expected_action", "text", "The action that it is meant for"),
        ("top_schema", "text", "The schema that ranked first"),
        ("top_action", "text", "The action that ranked first"),
        ("delta_to_next", "number", "How far that one led"),
        ("verdict", "text", "CLEAN, TIGHT, MISROUTE or ERROR: strict names, delta 0.05"),
    ),
)

TABLES = {table.name: table for table in _ALL}


def list_tables() -> Tables:
    return Tables(tables=list(_ALL))


def find_table(name: str) -> Table:
    if name not in TABLES:
        raise NotFound(f"there is no table {name!r:.80}; the tables are {', '.join(TABLES)}")
    return TABLES[name]
