"""What TypeAgent's collision tools write: scans, probe runs, translation runs, neighbourhoods."""

import json
import re
from typing import Annotated, Any, BinaryIO

from msgspec import Meta, Struct, field

from formats import framing
from formats.errors import BadInput
from formats.typeagent.embeddings import unpack_embeddings
from formats.typeagent.scan_records import (
    Head,
    Items,
    Name,
    ScanKind,
    numbered,
    unpack_rows,
    without,
)
from formats.typeagent.similarity import VECTOR_KEYS, unpack_similarity, unpack_similarity_text

REAL_REQUEST = "real-request"  # the `model` of a corpus phrase that somebody really typed

# Recomputed from the rows, and in a large run too long for one record.
_TALLIES = ("perAction", "perModel", "perStyle", "misrouteEdges")
_EVENT_KEYS = ("eventName", "strategy", "severity")

_SIMILARITY_START = re.compile(rb'\W*\{\s*"(scan"\s*:\s*\{|applied"\s*:\s*\[)')
_EMBEDDINGS_START = re.compile(rb'\W*\[\s*\[\s*"(%b):' % "|".join(VECTOR_KEYS).encode())


class SkippedSchema(Struct, rename="camel"):
    schema_name: str
    reason: str | None = None


class ScanHead(Struct, rename="camel"):
    scanned_at: int | float | str
    schemas: dict[str, Any] | list[str]
    skipped: list[SkippedSchema] = []


class ScanRow(Struct, rename="camel"):
    schema_a: Name
    schema_b: Name
    witness: list[str] | None = None
    witness_text: str = ""
    has_placeholders: bool = False
    match_a: Any = None
    match_b: Any = None
    # Scans were stored without these being checked.
    rule_index_a: Any = None
    rule_index_b: Any = None
    rule_pattern_a: Any = None
    rule_pattern_b: Any = None


class ProbeHead(Head):
    corpus: str | None = None


class Ranked(Struct, rename="camel"):
    schema_name: str
    action_name: str
    delta_to_next: float | None = None


class PhraseSource(Struct):
    model: str = "unknown"
    style: str = "unknown"


class ProbeRow(Struct, rename="camel"):
    schema_name: Name
    action_name: Name
    phrase_text: str
    phrase_sources: list[PhraseSource] | None = None
    rows: list[Ranked] | None = None
    error: Any = None

    def __post_init__(self) -> None:
        if self.rows is None and not self.error:
            raise ValueError("rows is missing")


class TranslationRow(Struct, rename="camel"):
    expected_schema: Name
    expected_action: Name
    phrase_text: str
    outcome: Name  # CLEAN, MISROUTE, CLARIFY, INVALID or ERROR
    chosen_schema: str | None = None
    chosen_action: str | None = None


class NeighborhoodsHead(Struct):
    scanned_at: int | float | str | None = field(default=None, name="builtAt")


class Sample(Struct):
    phrase: str = ""


class Edge(Struct):
    """Phrases that were meant for one action and went to another, by their full names."""

    meant: Name = field(name="from")
    taken: Name = field(name="to")
    count: Annotated[int, Meta(ge=0)] = 1
    samples: list[Sample | str] | None = None


class NeighborhoodEvidence(Struct, rename="camel"):
    misroute_edges: list[Edge] | None = None  # of the ranker
    translator_misroute_edges: list[Edge] | None = None  # of the language model


class Neighborhood(Struct):
    evidence: NeighborhoodEvidence


SCAN = ScanKind("static scan", "scans", ScanHead, ScanRow, "pair")
PROBE_RUN = ScanKind("probe run", "probe-runs", ProbeHead, ProbeRow, "phrase")
TRANSLATION_RUN = ScanKind("translation run", "translation-runs", Head, TranslationRow, "phrase")
NEIGHBORHOODS = ScanKind(
    "neighbourhoods file", "neighborhoods", NeighborhoodsHead, Neighborhood, "neighbourhood"
)


def unpack_scan(value: Any) -> Items | None:
    """The records of a parsed JSON value. None where no collision tool wrote it."""
    if not isinstance(value, dict) or any(key in value for key in _EVENT_KEYS):
        return None
    if "collisions" in value and ("scannedAt" in value or "schemas" in value):
        return _static_scan(value)
    if isinstance(value.get("summary"), dict) and "results" in value:
        return _run(value)
    if "neighborhoods" in value and ("builtAt" in value or "sources" in value):
        rows = numbered("neighborhoods", value["neighborhoods"])
        return unpack_rows(NEIGHBORHOODS, without(value, "neighborhoods", "gravity"), rows)
    return unpack_similarity(value)


def unpack_scan_file(stream: BinaryIO) -> Items | None:
    """The records of the two files that are read as a whole. None for any other.

    A similarity scan is too large to parse at once, and a cache's vectors are judged together.
    """
    start = framing.peek(stream, 256)
    if _EMBEDDINGS_START.match(start):
        return unpack_embeddings(framing.read_document(stream))
    if not _SIMILARITY_START.match(start) or framing.is_json_lines(stream):
        return None
    items = unpack_similarity_text(framing.read_document(stream))
    stream.seek(0)
    return items


def _static_scan(value: dict[str, Any]) -> Items:
    pairs = value["collisions"]
    if not isinstance(pairs, dict):
        raise BadInput('collisions: expected an object with a record for each "A|B"')
    rows = ((f"collisions[{json.dumps(key)}]", pairs[key]) for key in sorted(pairs))
    return unpack_rows(SCAN, without(value, "collisions"), rows)


def _run(value: dict[str, Any]) -> Items:
    rows = list(numbered("results", value["results"]))
    head = without(value, "summary", "results") | without(value["summary"], *_TALLIES)
    translated = "strategyUsed" in head or any(
        isinstance(row, dict) and "expectedSchema" in row and "rows" not in row for _, row in rows
    )
    return unpack_rows(TRANSLATION_RUN if translated else PROBE_RUN, head, rows)
