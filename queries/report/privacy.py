"""Takes the names of forgotten testers out of reports and decisions, and leaves the figures."""

import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from analytics.facts.workspace import Workspace
from analytics.health.inventory import list_testers
from store.erasing.tombstones import Tombstones
from store.reports import StoredReport

FORMER_TESTER = "a former tester"

_WORD = re.compile(r"\w(?:[\w.@-]*\w)?")
_FREE_TEXT = (
    *("tester", "author", "note", "result", "reason"),
    *("message", "why", "advice", "detail", "finding"),
)


def trace_ids_in(content: bytes, workspace: Workspace) -> dict[str, list[str]]:
    """Of the testers that a report names."""
    named = _testers(_texts(_document(content)))
    testers = (
        workspace.ask(list_testers, len(named), named=tuple(sorted(named))).testers if named else []
    )
    return {each.tester: each.trace_ids for each in testers if each.tester in named}


def without_forgotten(report: StoredReport, tombstones: Tombstones) -> StoredReport:
    """Under whichever name the report knew them. One that names none comes back as it is."""
    if not tombstones.stored.people:
        return report
    texts = list(_texts(document := _document(report.content)))
    candidates = _testers(texts)
    for holder, key in texts:
        if key in ("author", "note", "result"):
            candidates.update([holder[key], *_WORD.findall(holder[key])])
    names = set(filter(tombstones.named, candidates)) | {
        name for name, ids in report.trace_ids.items() if any(map(tombstones.user, ids))
    }
    if not (names := names - {FORMER_TESTER}):
        return report
    # A number is taken for a name only beside the field that says that it is one.
    found = [{n for n in names if not n.isdigit() or n in holder.values()} for holder, _ in texts]
    for (holder, key), own in zip(texts, found, strict=True):
        choices = "|".join(map(re.escape, sorted({FORMER_TESTER, *own}, key=len, reverse=True)))
        holder[key] = re.sub(rf"(?<!\w)(?:{choices})(?!\w)", FORMER_TESTER, holder[key])
    return msgspec.structs.replace(
        report,
        content=zlib.compress(msgspec.json.encode(document)),
        trace_ids={name: ids for name, ids in report.trace_ids.items() if name not in names},
    )


def without_names(tombstones: Tombstones, text: str) -> str:
    """An author, or a note. In a sentence, a number is not taken for a name."""

    def withheld(word: re.Match[str]) -> str:
        return FORMER_TESTER if not word[0].isdigit() and tombstones.named(word[0]) else word[0]

    return FORMER_TESTER if tombstones.named(text) else _WORD.sub(withheld, text)


def _document(content: bytes) -> Any:
    return msgspec.json.decode(zlib.decompress(content))


def _testers(texts: Iterable[tuple[dict[str, Any], str]]) -> set[str]:
    return {holder[key] for holder, key in texts if key == "tester"}


def _texts(value: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Each object and key whose text could hold a name."""
    if isinstance(value, dict):
        yield from ((value, key) for key in _FREE_TEXT if isinstance(value.get(key), str))
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _texts(each)
