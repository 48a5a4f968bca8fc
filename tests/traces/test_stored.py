"""Traces through the doors, the store and the read routes."""

import gzip
import json
from contextlib import closing

import polars as pl
import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from analytics.traces.evidence import examine
from analytics.traces.inputs import stored_source
from analytics.traces.scan import retry_findings
from analytics.traces.trace_list import list_traces
from analytics.typeagent.replays.stored_runs import list_runs
from formats.errors import BadInput
from formats.records import Collection
from formats.traces.policy import parse_policy
from tests.support import local
from tests.support.processes import eventually
from tests.traces import wire
from tests.traces.wire import POLICY, START_NS, encoded, grammar, otlp, replay, side, span, tool
from tiebreak.demo import traces as demo
from tiebreak.settings import Settings

START_MS = START_NS // 10**6
HOUR = 3600
SECRET = "sk-abcdefgh12345678"


def take(workspace, *documents):
    outcomes = [local.ingest(workspace.store, encoded(document)) for document in documents]
    return [(each.accepted, each.duplicates, each.rejected) for each in outcomes]


def bodies(workspace, collection=Collection.SPANS):
    return b"".join(record.body for record in workspace.store.scan(collection))


@pytest.fixture(params=["sqlite", "mongodb"])
def any_workspace(request):
    store = request.getfixturevalue("mongo_url") if request.param == "mongodb" else None
    workspace = Settings(store=store).open_workspace()
    with closing(workspace.store):
        yield workspace


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_the_real_exporter_is_received(api, compression):
    exporter = OTLPSpanExporter(f"{api.base_url}/v1/traces", compression=compression)
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    charge = {"gen_ai.tool.name": "charge", "gen_ai.tool.call.arguments": '{"invoice": 7}'}
    with tracer.start_as_current_span("clerk") as root:
        for _ in range(2):
            with tracer.start_as_current_span("call", attributes=charge) as call:
                call.record_exception(TimeoutError("too slow"))
    provider.shutdown()
    query = {"attempt": f"{root.context.trace_id:032x}", "policy": json.dumps(POLICY)}
    (finding,) = api.get("/v1/retry-analysis", params=query).json()["findings"]
    assert (finding["verdict"], finding["earlier"]["error"]) == ("HIGH", "too slow")
    assert eventually(lambda: api.get("/v1/traces").json()["traces"])[0]["spans"] == 3


def test_json_is_answered_in_json_and_a_bad_span_is_a_partial_success(api):
    body = gzip.compress(encoded(otlp(tool(1), tool(2) | {"spanId": ""})))
    headers = {"content-type": "application/json", "content-encoding": "gzip"}
    answer = api.post("/v1/traces", content=body, headers=headers)
    assert (answer.status_code, answer.json()["partialSuccess"]["rejectedSpans"]) == (200, "1")
    assert api.post("/v1/traces", json={}).json() == {}
    assert api.post("/v1/traces", json={"resourceSpans": 1}).json()["code"] == 3
    # The same span by the other door, which reads OTLP/JSON on its own.
    assert api.post("/v1/events", json=otlp(tool(1))).json()["duplicates"] == 1


def test_every_answer_is_the_same_from_files_the_store_and_the_api(
    cli, home, tmp_path, monkeypatch
):
    (folder := tmp_path / "files").mkdir()
    for name, content in demo.files(START_MS).items():
        (folder / name).write_bytes(content)
    (policy := tmp_path / "policy.json").write_bytes(encoded(demo.RETRY_POLICY))
    monkeypatch.setenv("TIEBREAK_RETRY_POLICY", str(policy))
    assert cli("import", folder).code == 0
    (finding,) = cli("retries", "--json").json["findings"]
    assert (finding["verdict"], finding["later"]["identity"]) == ("HIGH", {"order_id": '"B-2077"'})
    first, second = finding["earlier"]["traceId"], finding["later"]["traceId"]
    attempts, run = f"attempt={first}&attempt={second}", "simulated-player-replay"
    with local.service(home) as api:
        for command, route, file in [
            (["diff", run], f"runs/{run}", "replay-run.json"),
            (["timeline", first], f"traces/{first}/timeline", "risky-attempt-1.json"),
            (["traces", second], f"traces/{second}", "risky-attempt-2.json"),
            (["analyze-retry", first, second], f"retry-analysis?{attempts}", None),
            (
                ["analyze-retry", first, second, "--draft-policy"],
                f"retry-policy-draft?{attempts}",
                None,
            ),
            (["traces", "--limit", 2, "--offset", 1], "traces?limit=2&offset=1", None),
            (["runs"], "runs", None),
            (["retries"], "retry-findings", None),
        ]:
            answer = api.get(f"/v1/{route}").json()
            assert cli(*command, "--json").json == answer
            assert file is None or cli(command[0], folder / file, "--json").json == answer
            assert cli(*command).out
        assert {api.get(f"/v1/{path}/nothing").status_code for path in ("runs", "traces")} == {404}


def test_a_span_is_stored_once_and_listed_in_pages(any_workspace):
    spans = [tool(1, trace=n, at=n) for n in range(1, 4)]
    resent = spans[0] | {"name": "as a collector rewrote it"}
    assert take(any_workspace, otlp(*spans), otlp(resent)) == [(3, 0, 0), (0, 1, 0)]
    assert list_traces(any_workspace).total == 3
    take(any_workspace, otlp(tool(2, 1, name="mail", trace=2, at=5, failed=True)))
    page = list_traces(any_workspace, limit=1, offset=1)
    (trace,) = page.traces
    assert (page.total, int(trace.trace_id, 16), trace.duration_ms) == (3, 2, 4000)
    assert (trace.spans, trace.tool_calls, trace.errors) == (2, 2, 1)


@pytest.mark.parametrize(
    "document",
    [
        otlp(tool(1, None, json.dumps({"key": SECRET}))),
        otlp(span(1, None, {SECRET: "in a key"}, name=SECRET)),
        otlp(tool(1, result=f"\ud83d {SECRET}")),
        {"data": [wire.observation("o", "TOOL", 0, input={"key": SECRET})]},
        wire.sample(
            wire.call("c", None, result="attachment://a", x=float("nan")), attachments={"a": SECRET}
        ),
    ],
)
def test_secrets_are_masked_before_they_are_stored(workspace, document):
    assert take(workspace, document) == [(1, 0, 0)]
    assert (b"******" in bodies(workspace), b"abcdefgh" in bodies(workspace)) == (True, False)


def test_a_bad_span_is_quarantined_and_its_neighbours_are_stored(workspace):
    document = otlp(tool(1), tool(2, result="x" * 2**20), tool(3) | {"endTimeUnixNano": "soon"})
    assert take(workspace, document) == [(1, 0, 2)]


def test_a_full_copy_replaces_one_exported_without_content(workspace):
    full = wire.langfuse_pages()[0]["data"][0]
    bare = {key: value for key, value in full.items() if key != "input"}
    take(workspace, {"data": [bare]}, {"data": [full]}, {"data": [bare]})
    found = wire.timelines(stored_source(workspace.store, "lf").spans).timelines[0]
    assert (found.tool_calls, list_traces(workspace).traces[0].spans) == (1, 1)
    assert (
        examine(stored_source(workspace.store, "lf").spans, None).traces[0].tool_calls[0].arguments
    )


def test_a_stored_trace_with_a_page_missing_is_not_judged(workspace):
    first, last = wire.langfuse_pages()
    take(workspace, first)
    with pytest.raises(BadInput, match="incomplete export"):
        stored_source(workspace.store, "lf")
    take(workspace, last)
    assert len(stored_source(workspace.store, "lf").spans) == 2


def test_runs_are_kept_side_by_side_and_debug_info_once(any_workspace):
    a, b = side({}, grammar(file="/only/once.agr")), side(None, grammar("Stop"))
    rows = [
        replay(a, b, id_, run) | {"capturedAt": START_MS + n}
        for n, (run, id_) in enumerate([("old", "u1"), ("new", "u1"), ("new", "u2")])
    ]
    take(any_workspace, rows, rows)
    assert [(r.run_id, r.utterances, r.lost) for r in list_runs(any_workspace).runs] == [
        ("new", 2, 2),
        ("old", 1, 1),
    ]
    assert bodies(any_workspace, Collection.RESOLUTIONS).count(b'["f","/only/once.agr"]') == 1


def test_the_scan_goes_by_the_clock_and_keeps_to_its_window(workspace):
    def scan(**bounds):
        found = retry_findings(workspace, parse_policy(encoded(POLICY)), 24, **bounds)
        return [(int(f.earlier.trace_id, 16), int(f.later.trace_id, 16)) for f in found.findings]

    take(workspace, otlp(tool(1, trace=3, at=48 * HOUR + 1), tool(1, trace=1, at=0)))
    assert scan() == []
    take(workspace, otlp(tool(1, trace=2, at=24 * HOUR)))
    later = START_MS + 24 * HOUR * 1000
    assert scan() == scan(since=later) == [(1, 2)]
    assert scan(since=later + 1) == scan(until=later) == []
    assert retry_findings(workspace, None, 24).high is None


def test_what_retention_deletes_leaves_the_index_too(workspace):
    take(workspace, otlp(tool(1, None, '{"invoice": "old"}'), tool(1, trace=2, at=HOUR)))
    assert list_traces(workspace).total == 2
    workspace.store.delete_before(Collection.SPANS, START_MS + 60_000)
    workspace.store.put_state("erasures", b"{}", None)
    assert list_traces(workspace).total == 1
    kept = pl.concat(map(pl.read_parquet, workspace.derived.glob("spans/*.parquet")))
    assert kept["arguments"].to_list() == ['{"invoice": 7}']


def test_the_index_stays_in_few_files_and_heals(workspace):
    for n in range(1, 33):
        take(workspace, otlp(tool(1, trace=n)))
        assert list_traces(workspace).total == n
    manifest = json.loads((workspace.derived / "spans/manifest.json").read_text())
    assert len(manifest["files"]) <= 8
    for name in manifest["files"]:
        (workspace.derived / "spans" / name).write_bytes(b"damaged")
    assert list_traces(workspace).total == 32


@pytest.mark.interop
def test_every_real_file_is_stored_and_judged_as_it_is_on_disk(
    cli, shared_data, monkeypatch, tmp_path
):
    folder = shared_data / "traces"
    for number, row in enumerate(json.loads((folder / "retry-expected.json").read_text())):
        monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / str(number)))
        files = [folder / name for name in row["attempts"]]
        assert cli("import", *files).code == 0
        ids = [cli("traces", file, "--json").json["traces"][0]["traceId"] for file in files]
        run = cli("analyze-retry", *ids, "--policy", folder / "retry-policy.json", "--json")
        assert run.json["verdict"] == row["verdict"], row
        assert cli("timeline", ids[0], "--json").json == cli("timeline", files[0], "--json").json


def test_a_window_narrows_the_list_by_when_a_trace_began(api):
    api.post("/v1/events", json=otlp(tool(1))).raise_for_status()
    api.workspace.refresh()
    began = api.get("/v1/traces").json()["traces"][0]["startedAt"]
    totals = [
        api.get("/v1/traces", params={end: began}).json()["total"] for end in ("since", "until")
    ]
    assert totals == [1, 0]
