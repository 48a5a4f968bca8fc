"""The columns of the public tables."""

from typing import Literal

import polars as pl

from formats.errors import NotFound
from formats.result import Result

Type = Literal["text", "integer", "number", "boolean", "timestamp", "date"]

TYPES: dict[Type, pl.DataType] = {
    "text": pl.String(),
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "timestamp": pl.Datetime("ms", "UTC"),
    "date": pl.Date(),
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
_TESTER: _Column = ("tester", "text", "A name, a traceId, or `session <id>` where nobody is known")
_WHO: tuple[_Column, ...] = (
    _TESTER,
    ("session_id", "text", "A route's session, or TypeAgent's: a date, which testers share"),
    ("request_id", "text", "The producer's own id, which can repeat"),
)
_SOURCE: tuple[_Column, ...] = (
    ("request_key", "text", "Names one request. Join on this"),
    ("producer", "text", "Whose record it came from, such as `router`"),
)
_PHRASE: _Column = ("phrase", "text", "The text, whatever its case, spacing and closing marks")

_ALL = (
    _table(
        "routes",
        "One row for each request and point, with what became of it",
        ("route_id", "text", "The route's id, as in the API"),
        ("timestamp", "timestamp", "When the request was made"),
        _EXPERIMENT,
        ("point", "text", "Null for a request that passed every point without a collision"),
        ("strategy", "text", "The strategy that ran"),
        *_WHO,
        *_SOURCE,
        ("text", "text", "What the user said, with secrets masked"),
        _PHRASE,
        ("collided", "boolean", "It had two or more candidates"),
        ("chosen", "text", "The action taken. Null where none was"),
        ("first_match", "text", "The incumbent's pick. Null where it takes none, or is not known"),
        ("diverged", "boolean", "The two picks differ; null unless both are known"),
        ("shadow", "boolean", "The pick was only logged"),
        ("elapsed_ms", "number", "Time spent routing"),
        ("cost_usd", "number", "What routing it cost"),
        ("tokens", "number", "Tokens that routing it used"),
        ("failed", "boolean", "Null where its end is not known, or it was cancelled"),
        ("rating", "text", "The latest: `up`, `down`, `wrong-action` or null"),
        ("misrouted", "boolean", "Its rating blames the pick. Null where none could be seen"),
    ),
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
        *_SOURCE,
        _PHRASE,
        ("pair", "text", "Its first two schemas, such as `list / player`, or `(No pair)`"),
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
        *_SOURCE,
        ("point", "text", "A route's point. Null where the request passed every point"),
        ("switched_off", "text", "`emit` and the points that were off, with spaces between"),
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
        ("in_database", "boolean", "A rating could have been seen: a database copy, or a route"),
        ("rating", "text", "The latest feedback: `up`, `down` or null"),
        ("category", "text", "That feedback's category, such as `wrong-agent`"),
        ("rounds", "integer", "Times that the user was asked to clarify"),
        ("resolved", "boolean", "An action or a pick followed the last of those rounds"),
        ("loops", "boolean", "The user was asked about the same candidates twice"),
        *_SOURCE,
        _PHRASE,
        ("misrouted", "boolean", "Its rating blames the pick. Null where none could be seen"),
        ("failed", "boolean", "Null where its end is not known, or it was cancelled"),
    ),
    _table(
        "actions",
        "One row for each action that was run for a request, whether or not that collided",
        ("timestamp", "timestamp", "When it ended, or when a route chose it"),
        _EXPERIMENT,
        *_WHO,
        *_SOURCE,
        ("schema_name", "text", "Its schema"),
        ("action_name", "text", "Its action"),
        ("success", "boolean", "Null where that is not known"),
    ),
    _table(
        "daily",
        "One row for each day, experiment, point and tester",
        ("day", "date", "In the plan's time zone"),
        _EXPERIMENT,
        _KIND,
        _TESTER,
        ("requests", "integer", "Those that passed this point, so never sum it across points"),
        ("collided", "integer", "Those of `requests` that collided here"),
        ("events", "integer", "Collision events"),
        ("picks", "integer", "Events with both picks. At the plan's point, only its strategy's"),
        ("diverged", "integer", "Those of `picks` that differ"),
        ("ratable", "integer", "Colliding requests whose rating could have been seen"),
        ("rated", "integer", "Those of `ratable` that were rated"),
        ("misrouted", "integer", "Those of `ratable` whose rating blames the pick"),
        ("ended", "integer", "Colliding requests whose end is known"),
        ("failed", "integer", "Those of `ended` that failed"),
        ("asked", "integer", "Colliding requests in which the user was asked to clarify"),
        ("resolved", "integer", "Those of `asked` that were resolved within two rounds"),
    ),
    _table(
        "labels",
        "One row for each labelled phrase",
        ("timestamp", "timestamp", "When it was last labelled"),
        _PHRASE,
        ("text", "text", "As it was shown to a reviewer"),
        ("action", "text", "An action's full name, or else the kind"),
        ("kind", "text", "`action`, `nothing`, `none` or `unclear`"),
        ("disputed", "boolean", "The authors are tied, so the phrase counts as unlabelled"),
        ("author", "text", "Who labelled it last"),
        ("authors", "integer", "How many have labelled it"),
    ),
    _table(
        "verdicts",
        "One row for each experiment of the plan, judged on its current run",
        ("experiment", "text", "The experiment's id"),
        _KIND,
        ("strategy", "text", "The strategy that it tries"),
        ("baseline", "text", "The experiment that it is compared with"),
        ("verdict", "text", "`promote`, `hold`, `abort` or `no-data`"),
        ("reason", "text", "Why, and what was waived"),
        ("status", "text", "As people have set it"),
        ("run_started_at", "timestamp", "Null where all events count"),
        ("testers", "integer", "In the run"),
        ("days", "integer", "With an event or a request"),
        ("requests", "integer", "In the run"),
        ("events", "integer", "Collision events at its point"),
        ("guardrails_tripped", "integer", "Those that abort it"),
        ("guardrails_open", "integer", "Those that are not clear, tripped or waived"),
        ("guardrails_waived", "integer", "Those that somebody has waived"),
        ("gain", "text", "`better`, `no-worse`, `worse` or `undecided`"),
        ("gain_change", "number", "In accuracy, as a share: 0.039 is 3.9 points"),
        ("gain_low", "number", "The lower end of its interval"),
        ("gain_high", "number", "The upper end"),
        ("phrases_fixed", "integer", "Labelled phrases that only the strategy gets right"),
        ("phrases_broken", "integer", "Those that only first-match gets right"),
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
