"""What any router does, in words that belong to none of them."""

import re

from msgspec import Struct

UNTAGGED = "untagged"  # the experiment of what names none
EMIT = "emit"  # the switch for all collision events; every other switch is a point's name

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
