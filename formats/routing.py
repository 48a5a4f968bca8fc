"""What any router does, in words that belong to none of them.

A producer turns each of its records into one `Event`. An event's copies can come through several
channels, and a field that one copy lacks is None.
"""

import re

from msgspec import Struct

UNTAGGED = "untagged"  # the experiment of what names none
STATIC = "static"  # the point of collisions that are found at start-up, and not in a request
CLARIFY_STRATEGIES = ("user-clarify", "preference-clarify")  # these ask the user

# The settings. `emit` switches all collision events, and `detect` those of one point.
EXPERIMENT, EMIT, DETECT, STRATEGY = "experiment", "emit", "detect", "strategy"
ON, OFF = "on", "off"

SHORTEST_UNIQUE_ID = 16  # a shorter requestId may be a counter, which other testers use too

# The producers
TYPEAGENT, ROUTER = "typeagent", "router"

# What people put around an experiment's id when they type it as a tag
TAG_WRAPPING = " \t\r\n\u00a0\"'`\u2018\u2019\u201c\u201d"
TAG_DATE = r"-[0-9]{4}-[0-9]{2}-[0-9]{2}$"


class Candidate(Struct, rename="camel", omit_defaults=True, gc=False):
    schema_name: str
    action_name: str  # empty where the action's name has no dot, and so is its schema's too
    score: float | None = None
    matched_count: float | None = None
    non_optional_count: float | None = None
    wildcard_char_count: float | None = None
    priority_rank: float | None = None


class Event(Struct, gc=False):
    """A plain one is counted, and shows that its sender was active."""

    producer: str
    name: str  # the producer's own, to show to people
    channel: str
    sees_ratings: bool  # had the user rated the request, this channel would tell
    time: int
    trace_id: str | None  # a lasting id of the user
    session_id: str | None
    activation_id: str | None  # one launch of the assistant
    request_id: str | None


class Request(Event):
    """The user asked for something. Its experiment follows from the settings at the time."""


class Collision(Event):
    event_id: int  # a 64-bit hash of all that its copies agree on
    kind: str  # its point
    strategy: str
    classifier: str | None
    elapsed_ms: float | None
    request: str | None  # the text
    note: str | None
    tag: str | None  # its experiment, as it was typed
    candidates: str | None  # JSON of a list of `Candidate`. None in a copy without tag or picks
    chosen_schema: str | None
    chosen_action: str | None
    first_match_schema: str | None
    first_match_action: str | None


class Route(Collision):
    """A request and how it was routed, in one. It is a collision only where it `collided`."""

    collided: bool


class Outcome(Event):
    """Part of what became of a request."""

    success: bool | None = None
    cancelled: bool = False
    ended: bool = False  # the request as a whole
    acted: bool = False  # something was done for the user, other than asking them
    action: str | None = None
    rated: bool = False  # with no `rating`, an earlier one was taken back
    rating: str | None = None  # `up` or `down`
    category: str | None = None  # `wrong-agent` is a misroute


class SettingChange(Event):
    """A command. It may have changed nothing, or nothing that matters here."""

    command: str
    argument: str | None
    partial: bool  # this copy lacks the argument, so a whole one overrules it
    setting: str | None = None
    point: str | None = None  # of `detect` and `strategy`
    value: str | None = None  # None where this copy cannot say


class CarriedSetting(Event):
    """How a conversation stood when the events that showed it expired."""

    last_seen: int
    tag: str | None
    switched_off: str  # `emit` and the points that are not detected, with spaces between


def full_name(schema: str, action: str) -> str:
    return f"{schema}.{action}" if action else schema


def split_name(name: str) -> tuple[str, str]:
    """The schema and the action that `full_name` puts together."""
    schema, dot, action = name.rpartition(".")
    return (schema, action) if dot and action else (name, "")


def agent_of(schema: str, producer: str) -> str:
    """TypeAgent's agents can have several schemas, named `agent.part`."""
    return schema.partition(".")[0] if producer == TYPEAGENT else schema


def experiment_of(tag: str) -> str | None:
    """The tag without surrounding spaces or quotes and without a trailing date. None if empty."""
    return re.sub(TAG_DATE, "", tag.strip(TAG_WRAPPING)) or None
