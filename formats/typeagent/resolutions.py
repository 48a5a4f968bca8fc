"""TypeAgent Studio's replays: one utterance resolved by versions A and B, and runs of them."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct
from xxhash import xxh3_128_hexdigest

from formats.errors import BadInput
from formats.masking import MASK
from formats.records import Rejection
from formats.times import parse_timestamp
from formats.traces.values import as_object, as_text, portable, rejection, validated


class Location(Struct, rename="camel"):
    file_id: str | None = None
    display_path: str | None = None


class Schema(Struct, rename="camel"):
    source_file_path: str | None = None


class Node(Struct, rename="camel"):
    kind: str
    execution: str
    outcome: str | None = None
    detail: str | None = None
    ranking_parity: str | None = None
    chosen_rule: str | None = None
    source_file_path: str | None = None
    source: Location | None = None
    schema: Schema | None = None
    # Ours, from the debug info, so that a row stays readable whatever retention does to that.
    grammar_hash: str | None = None
    rule_file: str | None = None


class Version(Struct):
    kind: str
    ref: str | None = None


class Side(Struct, rename="camel"):
    nodes: list[Node]
    version: Version | None = None
    realization: str | None = None
    final_action: Any = None

    def node(self, kind: str) -> Node | None:
        return next((node for node in self.nodes if node.kind == kind), None)


class Replay(Struct, rename="camel"):
    utterance_id: str
    a: Side
    b: Side
    run_id: str = "unnamed"
    utterance: str = ""


class Pin(Struct, rename="camel"):
    label: str | None = None
    sha: str | None = None
    working_tree: bool | None = None
    spec: Any = None  # as a side's `version`


class Descriptor(Struct, rename="camel"):
    run_id: str = "unnamed"
    agent: str | None = None
    a: Pin | None = None
    b: Pin | None = None


class _DebugInfo(Struct, rename="camel"):
    grammar_hash: str | None = None
    rules: list[tuple[str, Location]] = []
    file_paths: list[tuple[str, str]] = []


class Part(Struct, rename="camel"):
    """A piece of a run as Studio wrote it. This is what the store keeps."""

    version: Literal[1]
    kind: Literal["row", "descriptor", "debugInfo"]
    data: dict[str, Any]
    time: int | None = None

    def decode(self) -> Replay | Descriptor | None:
        """None for debug info: a row holds what a diff needs of it."""
        if self.kind == "row":
            return validated(self.data, Replay, "resolution trace")
        if self.kind == "descriptor":
            return validated(self.data, Descriptor, "run descriptor")
        return None


def split(value: Any) -> Iterator[Part | Rejection] | None:
    """The parts of one resolution trace or of a stored run. None for any other value."""
    fields = as_object(value)
    if "descriptor" in fields and ("rows" in fields or "debugInfos" in fields):
        return _Splitter(fields).run()
    if "utteranceId" in fields and ("a" in fields or "b" in fields):
        return _Splitter({}).rows([fields])
    return None


def grammar_keys(debug_info: dict[str, Any]) -> list[str]:
    """What a node may know stored debug info by. Masking changes its digest, but not its hash."""
    hash_ = as_text(debug_info.get("grammarHash"))
    masked = MASK.encode() in msgspec.json.encode(debug_info)
    return [_digest(debug_info), *([hash_] if hash_ and masked else [])]


def _digest(debug_info: Any) -> str:
    """Not grammarHash, which an edit of the same length leaves as it was."""
    return xxh3_128_hexdigest(msgspec.json.encode(portable(debug_info), order="sorted"))


class _Grammar:
    def __init__(self, debug_info: Any) -> None:
        info = validated(debug_info, _DebugInfo, "debugInfo")
        paths = dict(info.file_paths)
        self.hash = info.grammar_hash
        self.files = {rule: paths.get(at.file_id or "", at.display_path) for rule, at in info.rules}
        self.digest = _digest(debug_info)


class _Splitter:
    def __init__(self, run: dict[str, Any]) -> None:
        self._run = run
        self._descriptor = as_object(run.get("descriptor"))
        self._by_reference: dict[str, _Grammar] = {}
        self._debug_infos: dict[str, Any] = {}

    def run(self) -> Iterator[Part | Rejection]:
        rows = self._run.get("rows")
        if not isinstance(rows, dict | list):
            raise BadInput("is an incomplete stored run: it has no `rows`")
        yield from self.rows(list(rows.values()) if isinstance(rows, dict) else rows)
        yield Part(1, "descriptor", self._descriptor, self._time({}))

    def rows(self, rows: list[Any]) -> Iterator[Part | Rejection]:
        time = None
        for row in map(as_object, rows):
            try:
                time = self._time(row)
                yield Part(1, "row", self._without_debug_info(row), time)
            except BadInput as error:
                yield rejection(error, row)
        for debug_info in self._debug_infos.values():
            yield Part(1, "debugInfo", debug_info, time)

    def _time(self, row: dict[str, Any]) -> int | None:
        time = row.get("capturedAt") or self._run.get("capturedAt") or self._descriptor.get("runAt")
        return parse_timestamp(time, "capturedAt") if isinstance(time, int | float | str) else None

    def _without_debug_info(self, row: dict[str, Any]) -> dict[str, Any]:
        validated(row, Replay, "resolution trace")
        named = {"runId": self._descriptor["runId"]} if "runId" in self._descriptor else {}
        sides = {s: row[s] | {"nodes": list(map(self._node, row[s]["nodes"]))} for s in "ab"}
        return named | row | sides

    def _node(self, original: dict[str, Any]) -> dict[str, Any]:
        node = dict(original)
        inline, reference = node.pop("debugInfo", None), as_text(node.pop("debugInfoRef", None))
        if inline is not None:
            grammar = self._grammar(inline)
        elif reference is not None:
            grammar = self._referenced(reference)
        else:
            return node
        return node | {
            "debugInfoDigest": grammar.digest,
            "grammarHash": grammar.hash,
            "ruleFile": grammar.files.get(node.get("chosenRule") or ""),
        }

    def _referenced(self, reference: str) -> _Grammar:
        if reference not in self._by_reference:
            debug_info = as_object(self._run.get("debugInfos")).get(reference)
            if debug_info is None:
                raise BadInput(
                    f"is incomplete: debugInfoRef {reference!r:.80} is not in debugInfos"
                )
            self._by_reference[reference] = self._grammar(debug_info)
        return self._by_reference[reference]

    def _grammar(self, debug_info: Any) -> _Grammar:
        grammar = _Grammar(debug_info)
        self._debug_infos[grammar.digest] = debug_info
        return grammar
