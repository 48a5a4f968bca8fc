"""The words that every router shares."""

import re

UNTAGGED = "untagged"  # the experiment of what names none
FIRST_MATCH = "first-match"  # the strategy that takes the incumbent's pick
NOTHING = ""  # the pick of a router that took no action. No action has this name

# What people put around an experiment's id when they type it as a tag
_TAG_WRAPPING = " \t\r\n\u00a0\"'`\u2018\u2019\u201c\u201d"
_TAG_DATE = re.compile(r"-[0-9]{4}-[0-9]{2}-[0-9]{2}$")


def full_name(schema: str, action: str) -> str:
    return f"{schema}.{action}" if action else schema


def split_name(name: str) -> tuple[str, str]:
    """The schema and the action that `full_name` puts together."""
    schema, dot, action = name.rpartition(".")
    return (schema, action) if dot and action else (name, "")


def experiment_of(tag: str) -> str | None:
    """The tag without surrounding spaces or quotes and without a trailing date. None if empty."""
    return _TAG_DATE.sub("", tag.strip(_TAG_WRAPPING)) or None
