"""How TypeAgent names agents, schemas and actions."""

import re
from functools import lru_cache

from analytics.figures.events import Action
from formats.routing import full_name, split_name

ActionName = tuple[str, str]  # a schema, and an action of it

# Two agents each have a grammar file of these names, so a scan cannot say whose it read.
_SHARED_FILE_NAMES = ("display", "system")


def agent_of(schema: str) -> str:
    return schema.partition(".")[0]


def file_name(schema: str) -> str:
    """The command-line scanner's name for it: `taskbar` for `desktop.desktop-taskbar`."""
    short = re.fullmatch(r"([^.]+)\.\1-(.+)", schema)
    return short[2] if short and short[2] not in _SHARED_FILE_NAMES else schema


def as_action(name: ActionName) -> Action:
    return Action(schema_name=name[0], action_name=name[1])


def action_text(action: Action) -> str:
    return full_name(action.schema_name, action.action_name)


def bare_name(action: str) -> str:
    """The ranker gives type names, such as `ShuffleAction` for `shuffle`."""
    return action.lower().removesuffix("action")


@lru_cache(4096)
def match_key(name: str) -> str:
    """The same for two names of one action, such as `player.ShuffleAction` and `player.shuffle`."""
    schema, action = split_name(name.casefold())
    return full_name(schema, bare_name(action) or action)
