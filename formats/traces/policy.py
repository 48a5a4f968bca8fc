"""The retry policy: which tools write, and what makes two of their calls the same operation."""

import dataclasses
import json
from collections import Counter
from typing import Any, Final

import msgspec
from msgspec import Struct, field

from formats.cleaning import clean, load
from formats.errors import BadInput
from formats.limits import MIB, RECORD_BYTES
from formats.spelling import nearest
from formats.traces.values import as_object

SCHEMA_VERSION: Final = "tryloop.retry-policy/v1"

# A word that the result is, has as a top-level value or sets to true; or fields that it must have.
Marker = str | dict[str, str | int | bool]


class ToolPolicy(Struct, forbid_unknown_fields=True, omit_defaults=True):
    side_effect: bool
    identity_fields: list[str] = []
    aliases: list[str] = []
    already_processed_markers: list[Marker] = field(default_factory=lambda: ["already_processed"])
    not_committed_markers: list[Marker] = field(default_factory=lambda: [{"committed": False}])
    description: str = ""


@dataclasses.dataclass(unsafe_hash=True)
class Policy:
    """Policies that say the same are equal, so that an answer under one can be remembered."""

    tools: dict[str, ToolPolicy] = dataclasses.field(hash=False)

    def __post_init__(self) -> None:
        self._names: dict[str, str] = {}
        for name, tool in self.tools.items():
            for spelling in (name, *tool.aliases):
                if (other := self._names.setdefault(_folded(spelling), name)) != name:
                    raise BadInput(f"gives the name {spelling!r} to both {other!r} and {name!r}")

    def canonical_name(self, name: str) -> str | None:
        """The policy's own name for a tool, or None where it does not cover it."""
        return self._names.get(_folded(name))

    def tool(self, name: str) -> ToolPolicy | None:
        canonical = self.canonical_name(name)
        return None if canonical is None else self.tools[canonical]

    def nearest(self, name: str) -> str:
        """The covered tool whose name is most like this one."""
        return self._names[nearest(name, self._names, 0) or ""]

    def renamed_write(self, name: str) -> str | None:
        """The tool with a side effect that this may be, in another style or with a prefix."""
        letters = _letters(name)
        writing = (item for item in self._names.items() if self.tools[item[1]].side_effect)
        return next((own for spelling, own in writing if _letters(spelling) in letters), None)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name


def _folded(name: str) -> str:
    return name.strip().casefold()


def parse_policy(content: bytes) -> Policy:
    try:
        return _policy(content)
    except BadInput as error:
        raise BadInput(f"the retry policy {error}") from None


def _policy(content: bytes) -> Policy:
    if len(content) > RECORD_BYTES:
        raise BadInput(f"is over {RECORD_BYTES // MIB} MiB")
    document = as_object(load(clean(load(content))))
    json.loads(content, object_pairs_hook=_refuse_repeats)
    if (version := document.get("schema_version")) != SCHEMA_VERSION:
        found = "no schema_version" if version is None else f"schema_version {version!r:.60}"
        raise BadInput(f"has {found}; expected {SCHEMA_VERSION!r}")
    if not (tools := as_object(document.get("tools"))):
        raise BadInput("has no `tools`; expected an object with an entry for each tool")
    return Policy({name: _tool(name, entry) for name, entry in tools.items()})


def _refuse_repeats(fields: list[tuple[str, Any]]) -> None:
    """JSON lets the last one win, which could make a tool that writes read-only."""
    for name, times in Counter(name for name, _ in fields).items():
        if times > 1:
            raise BadInput(f"has {name!r:.60} twice in one object; keep one")


def _tool(name: str, entry: Any) -> ToolPolicy:
    try:
        tool = msgspec.convert(entry, ToolPolicy)
    except msgspec.ValidationError as error:
        raise BadInput(f"has an invalid entry for {name!r}: {error}") from None
    if tool.side_effect and not (tool.identity_fields and all(tool.identity_fields)):
        raise BadInput(
            f"has no identity_fields for {name!r}, which has a side effect; "
            "name the arguments that make two calls the same operation"
        )
    if not all(tool.already_processed_markers + tool.not_committed_markers):
        raise BadInput(f"has an empty marker for {name!r}, which every result would match")
    return tool
