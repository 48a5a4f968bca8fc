"""Takes the names of forgotten testers out of a report, and leaves its figures."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from analytics.facts.tables import Facts
from analytics.facts.workspace import Workspace
from queries.report.model import Report
from store.tombstones import read_tombstones

FORMER_TESTER = "a former tester"

_FREE_TEXT = ("tester", "message", "reason", "detail", "author", "note")


def without_forgotten(report: Report, workspace: Workspace) -> Report:
    """A tester who has no record left is forgotten, under whichever name the report knew them."""
    tombstones = read_tombstones(workspace.store)
    if tombstones is None:
        return report
    document = report.model_dump(mode="json")
    texts = list(_texts(document))
    names = {holder[key] for holder, key in texts if key == "tester"} - workspace.ask(_testers)
    for holder, key in texts:
        if key in ("author", "note"):
            words = [holder[key], *re.findall(r"\w(?:[\w.@-]*\w)?", holder[key])]
            names.update(filter(tombstones.covers, words))
    if not (names := names - {FORMER_TESTER}):
        return report
    choices = "|".join(map(re.escape, sorted({FORMER_TESTER, *names}, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{choices})(?!\w)")
    for holder, key in texts:
        holder[key] = pattern.sub(FORMER_TESTER, holder[key])
    return Report.model_validate(document)


def _testers(facts: Facts) -> set[str]:
    tables = (facts.raw_events, facts.collisions, facts.requests)
    return set(pl.concat(each.select("tester").unique() for each in tables).collect()["tester"])


def _texts(value: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Each object and key whose text could hold a name."""
    if isinstance(value, dict):
        yield from ((value, key) for key in _FREE_TEXT if isinstance(value.get(key), str))
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _texts(each)
