"""The list of stored agent traces: searched, filtered and sorted."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import polars as pl

from analytics.facts.index import index_of
from analytics.facts.workspace import Workspace
from analytics.traces.calls import excerpt, milliseconds
from analytics.traces.failures import failed_spans
from analytics.traces.forest import Forest
from analytics.traces.model_calls import model_calls, tokens
from analytics.traces.outline import NAMING_KINDS
from analytics.traces.scanner import NO_POLICY, Scanner
from analytics.traces.stored_spans import SPANS, distinct, spans_in
from analytics.traces.timeline import SampleSummary, summarize_sample
from analytics.traces.tool_calls import tool_calls
from analytics.traces.unseen import Unread, unread
from formats.batching import slices
from formats.errors import BadInput
from formats.result import Result
from formats.times import to_iso
from formats.traces.spans import Kind, Sample, Span, by_trace

Sort = Literal["time", "duration", "tokens", "errors"]

_SHORTEST_ID_PART = 4  # fewer hex digits are in most ids
_TRACES_AT_ONCE = 20_000


class TraceSummary(Result):
    trace_id: str
    name: str  # of its sample, its first agent or solver, or else of its first span
    source: str
    started_at: str
    duration_ms: float
    spans: int
    tool_calls: int
    errors: int
    error: str | None  # the first one's message
    model_calls: int
    total_tokens: int | None
    findings: int | None  # the risky repeats that it is part of; null without a usable policy
    unread: Unread
    sample: SampleSummary | None


class TracePage(Result):
    total: int  # of those that match
    offset: int
    stored: int  # whatever the window and the filters
    in_window: int
    warnings: list[str]
    traces: list[TraceSummary]


@dataclass(frozen=True)
class TraceQuery:
    search: str = ""
    failed: bool = False
    findings: bool = False
    sort: Sort = "time"  # the newest, or the largest, first
    reverse: bool = False


class _Tally(NamedTuple):
    """What takes a trace's tree to count, since one call may be in several spans."""

    model_calls: int
    tool_calls: int
    total_tokens: int | None
    errors: int
    error: str | None
    unread: Unread


# By a trace's id and its number of index rows, so that a refresh recounts only what grew.
_tallies: WeakKeyDictionary[Workspace, dict[str, tuple[int, _Tally]]] = WeakKeyDictionary()


def list_traces(
    workspace: Workspace,
    limit: int = 50,
    offset: int = 0,
    since: int | None = None,
    until: int | None = None,
    query: TraceQuery = TraceQuery(),
    scanner: Scanner = Scanner(),  # noqa: B008 (frozen)
) -> TracePage:
    """Those that began in the window."""
    stored = index_of(workspace, SPANS).ask(_summaries)
    in_window = _began_in(stored, since, until)
    traces = _chosen(workspace, in_window, query, scanner)
    shown = traces.slice(min(offset, len(traces)), limit)
    findings = _findings(workspace, scanner)
    return TracePage(
        total=len(traces),
        offset=offset,
        stored=len(stored),
        in_window=len(in_window),
        warnings=[scanner.problem] if scanner.problem else [],
        traces=[
            _summary(row, tally, findings[row["trace_id"]] if scanner.policy else None)
            for row, tally in zip(shown.to_dicts(), _tallied(workspace, shown), strict=True)
        ],
    )


def trace_ids(
    workspace: Workspace, since: int | None, until: int | None, query: TraceQuery, scanner: Scanner
) -> list[str]:
    """Of the whole list, in its order."""
    in_window = _began_in(index_of(workspace, SPANS).ask(_summaries), since, until)
    return _chosen(workspace, in_window, query, scanner)["trace_id"].to_list()


def indexed_rows(workspace: Workspace, trace_id: str) -> int:
    """It changes whenever the trace does."""
    traces = index_of(workspace, SPANS).ask(_summaries)
    return int(traces.filter(trace_id=trace_id)["rows"].sum())


def _began_in(traces: pl.DataFrame, since: int | None, until: int | None) -> pl.DataFrame:
    began = pl.col("start") // 1_000_000
    return traces.filter(began >= (since or 0), True if until is None else began < until)


def _chosen(
    workspace: Workspace, traces: pl.DataFrame, query: TraceQuery, scanner: Scanner
) -> pl.DataFrame:
    if query.findings:
        if scanner.policy is None:
            raise BadInput(f"cannot filter to findings: {scanner.problem or NO_POLICY}")
        traces = traces.filter(pl.col("trace_id").is_in(list(_findings(workspace, scanner))))
    if words := tuple(query.search.lower().split()):
        found = index_of(workspace, SPANS).ask(_matching, words)
        traces = traces.join(found, "trace_id", how="semi", maintain_order="left")
    return _sorted(workspace, traces.filter("failed") if query.failed else traces, query)


def _findings(workspace: Workspace, scanner: Scanner) -> Counter[str]:
    return Counter(
        trace_id
        for _, earlier, later in scanner.repeats(workspace)
        for trace_id in {earlier.span.trace_id, later.span.trace_id}
    )


def _summary(row: dict[str, Any], tally: _Tally, findings: int | None) -> TraceSummary:
    return TraceSummary(
        **{name: row[name] for name in ("trace_id", "name", "source", "spans")},
        **tally._asdict(),
        started_at=to_iso(row["start"] // 1_000_000),
        duration_ms=milliseconds(row["end"] - row["start"]),
        findings=findings,
        sample=row["sample"] and summarize_sample(msgspec.json.decode(row["sample"], type=Sample)),
    )


def _sorted(workspace: Workspace, traces: pl.DataFrame, query: TraceQuery) -> pl.DataFrame:
    """Ties stay newest first, and a trace without a count of tokens comes last."""
    key: pl.Expr | pl.Series
    match query.sort:
        case "time":
            return traces.reverse() if query.reverse else traces
        case "duration":
            key = pl.col("end") - pl.col("start")
        case "tokens":
            key = pl.Series([t.total_tokens for t in _tallied(workspace, traces)], dtype=pl.Float64)
        case "errors":
            counts = (tally.errors for tally in _tallied(workspace, traces.filter("failed")))
            key = pl.Series([next(counts) if f else 0 for f in traces["failed"]], dtype=pl.Int64)
    keyed = traces.with_columns(key=key)
    return keyed.sort("key", descending=not query.reverse, nulls_last=True, maintain_order=True)


def _tallied(workspace: Workspace, traces: pl.DataFrame) -> list[_Tally]:
    known = _tallies.setdefault(workspace, {})
    sizes: dict[str, int] = dict(traces.select("trace_id", "rows").iter_rows())
    changed = [id_ for id_, rows in sizes.items() if id_ not in known or known[id_][0] != rows]
    for ids in slices(changed, _TRACES_AT_ONCE):
        found = index_of(workspace, SPANS).ask(_tally_each, tuple(ids))
        # One that was erased meanwhile has no spans left.
        known |= {id_: (sizes[id_], found.get(id_) or _tally([])) for id_ in ids}
    return [known[id_][1] for id_ in sizes]


def _tally_each(spans: pl.LazyFrame, ids: tuple[str, ...]) -> dict[str, _Tally]:
    rows = distinct(spans.filter(pl.col("trace_id").is_in(ids))).collect()
    return {id_: _tally(trace) for id_, trace in by_trace(spans_in(rows)).items()}


def _tally(spans: list[Span]) -> _Tally:
    forest = Forest(spans)
    models, tools = model_calls(forest), tool_calls(forest)
    counts = [count for count in map(tokens, models.values()) if count is not None]
    failed = failed_spans(forest, models | tools)
    return _Tally(
        model_calls=len(models),
        tool_calls=len(tools),
        total_tokens=sum(counts) if counts else None,
        errors=len(failed),
        error=excerpt(next((span.error for span in failed if span.error), "")) if failed else None,
        unread=unread(spans),
    )


def _summaries(spans: pl.LazyFrame) -> pl.DataFrame:
    kind, start = pl.col("kind"), pl.col("start")
    naming = [kind != each.value for each in NAMING_KINDS]
    agents_first = distinct(spans).sort(*naming, "start", "position", "span_id")
    traces = agents_first.group_by("trace_id").agg(
        pl.first("name", "source", "sample"),
        pl.max("end"),
        start=pl.when(start > 0).then(start).min().fill_null(0),
        spans=(kind != Kind.SAMPLE.value).sum(),
        failed=pl.count("error") > 0,
    )
    sized = traces.join(spans.group_by("trace_id").len("rows"), "trace_id")
    return sized.sort("start", "trace_id", descending=[True, False]).collect()


def _matching(spans: pl.LazyFrame, words: tuple[str, ...]) -> pl.DataFrame:
    """The traces that have each word in some span."""
    asked = pl.col("sample").str.json_path_match("$.input")
    text = pl.concat_str("name", "model", "error", asked, separator="\n", ignore_nulls=True)
    lowered = spans.with_columns(
        text=text.str.to_lowercase(), id=pl.col("trace_id").str.to_lowercase()
    )

    def has(word: str) -> pl.Expr:
        id_ = pl.col("id")
        in_id = (
            id_.str.contains(word, literal=True) if len(word) >= _SHORTEST_ID_PART else id_ == word
        )
        is_span = pl.col("span_id").str.to_lowercase() == word
        return (pl.col("text").str.contains(word, literal=True) | in_id | is_span).any()

    found = lowered.group_by("trace_id").agg(matches=pl.all_horizontal(map(has, words)))
    return found.filter("matches").collect()
