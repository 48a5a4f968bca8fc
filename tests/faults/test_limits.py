"""Every page, read route and job, on records that are as large as they may be."""

import json
import os
import re
import resource
from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts

from formats.limits import MOST_CANDIDATES, NAME_CHARACTERS, RECORD_BYTES
from formats.records import Collection, Entry
from queries import dashboard
from tests.explore import shapes
from tests.support.events import (
    LOCAL,
    PLAYER,
    T0,
    collision,
    config,
    envelope,
    iso,
    jsonl,
    logged,
    request,
)
from tests.support.local import ingest
from tests.support.processes import eventually, need, service_process
from tests.support.routes import outcome, route
from tests.traces import wire

MEMORY_BYTES = 1500 * 2**20  # the peak of a service that runs its jobs itself
CPU_SECONDS = 30  # for any one answer, which takes a few at most

NAME = "n" * NAME_CHARACTERS
TEXT = "so long " * (RECORD_BYTES // 9)
HUGE = 1.7e308
TRACE = f"{1:032x}"
QUERY = {"experiment": "E2.1", "attempt": TRACE, "of": TRACE, "side": "next", "at": iso(T0)}
QUERY_OF = {
    "/v1/arrivals": {"tester": "ada"},
    "/v1/changes": {"metric": "divergence", "since": "2026-05-11", "until": "2026-05-18"},
    "/v1/compare": {"strategy": "priority"},
    "/trace/span": {"span": f"{2:016x}"},
}


def actions(count, start=0, width=0):
    names = (
        f"s{n}".ljust(width, "s") + "." + "a" * max(width, 1) for n in range(start, start + count)
    )
    return list(map(shapes.action, names))


def events():
    named = dict.fromkeys(("kind", "strategy", "classifier", "sessionId", "activationId"), NAME)
    run = {"tag": "E2.1", "strategy": "score-rank"}
    counted = [each | {"matchedCount": HUGE, "score": -HUGE} for each in (PLAYER, LOCAL)]
    many = actions(MOST_CANDIDATES)
    yield request()
    yield logged(shapes.tie(0, *many, request="many", chosen=many[-1], **run))
    yield shapes.tie(1, *actions(400, width=NAME_CHARACTERS), **run)
    yield logged(collision(2, NAME, NAME, **named), NAME)
    yield collision(3, "r1", request=TEXT, chosen=LOCAL, **run)
    yield collision(4, "r1", note=TEXT, elapsedMs=HUGE, candidates=counted, **run)
    yield collision(5, "r1", elapsedMs=HUGE, **run)
    yield config(6, "grammarMatch", TEXT)
    yield envelope("userFeedback", 7, requestId="r1", rating=NAME, category=NAME)
    yield route(8, NAME, NAME, text=TEXT[:500_000], candidates=[f"r{n}.x" for n in range(1000)])
    yield outcome(9, NAME, NAME, rating="wrong-action")
    for n in range(2000):  # lists that differ, and share their pairs
        yield shapes.tie(10 + n, *actions(29, n % 50), *actions(1, 100 + n // 50), **run)


def documents():
    pairs = {f"s0|s{n}": "play" for n in range(1, 2000)}
    yield shapes.scan(pairs | {f"{TEXT[:300_000]}|b": TEXT[:200_000]}, map(str, range(9000)))
    sources = [{"model": f"m{n}", "style": f"s{n}"} for n in range(10_000)]
    yield shapes.probe_run(
        shapes.phrase(TEXT, "s0.a", "s1.a", HUGE),
        shapes.phrase("ranked", "s0.a", "s1.a", 0, rows=actions(15_000)),
        shapes.phrase("sourced", "s0.a", "s1.a", 0, phraseSources=sources),
    )
    yield shapes.probe_run(shapes.phrase(TEXT, "s0.a", "s0.a", 1), at=-1)
    yield shapes.translation_run(shapes.translated(TEXT, "s0.a", "s1.a", "MISROUTE"))
    edges = [{"from": "s0.a", "to": f"s{n}.a", "count": 10**30} for n in range(1, 10_000)]
    yield shapes.neighborhoods() | {"neighborhoods": [{"evidence": {"misrouteEdges": edges}}]}
    yield shapes.similarity_scan({f"s0.a|s{n}.a": {"desc": 0.9} for n in range(1, 2000)})
    calls = [{"type": "tool_call", "name": f"t{n}"} for n in range(15_000)]
    output = json.dumps([{"role": "assistant", "parts": calls}])
    yield wire.otlp(
        wire.agent(1, name=TEXT),
        wire.model(2, 1, prompt=TEXT, tokens=(2**63 - 1, 2**63 - 1)),
        wire.model(3, 1, extra={"gen_ai.output.messages": output}),
        wire.span(4, 1, {f"key{n}": n for n in range(40_000)}),
        wire.tool(5, 1, json.dumps({"invoice": list(range(100_000))})),
        wire.tool(6, 1, result=TEXT, failed=True),
        *(wire.tool(n, n - 1) for n in range(7, 2000)),  # each inside the last
        *(wire.tool(n, 1, failed=True) for n in range(2000, 3000)),
    )
    nodes = [wire.grammar(), *[wire.node("cache-consult", "miss")] * 10_000]
    sides = (wire.side({"x": list(range(20_000))}, *nodes), wire.side({"x": 1}, wire.grammar("B")))
    yield wire.replay(*sides) | {"utterance": TEXT[:100_000]}


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (
            collision(candidates=actions(15_000)),
            "has 15,000 candidates, and an event may have 1,000",
        ),
        (collision(tag=NAME + "!"), "its experiment has 1,001 characters"),
        (collision(candidates=actions(2, width=1001)), "its candidate's name has 1,001 characters"),
        (request(request_id=NAME + "!"), "its request id has 1,001 characters"),
        (route(user=NAME + "!"), "its user has 1,001 characters"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_an_event_past_a_limit_is_quarantined(workspace, record, reason):
    result = ingest(workspace.store, [record, collision()])
    assert (result.accepted, result.rejected) == (1, 1)
    assert result.errors[0].reason.startswith(reason)


def addresses(api):
    """Each GET, with values that lead to the large records."""
    paths = api.get("/openapi.json").json()["paths"]
    paths = [path for path, methods in paths.items() if "get" in methods]
    paths += [each.path for each in iter_route_contexts(dashboard.pages.routes)]
    tables = [each["name"] for each in api.get("/v1/tables").json()["tables"]]
    queries = [each["name"] for each in api.get("/v1/queries").json()["queries"]]
    (old,) = api.get("/v1/requests/old").json()["collisions"]
    assert len(old["candidates"]) == 15_000
    ids = {
        "event": [old["id"]],
        "request": ["old", "r0", "r1"],
        "trace": [TRACE],
        "retry": [TRACE],
        "run": ["run-1"],
    }
    for path in paths:
        own = next((each for word, each in ids.items() if word in path), ["E2.1"])
        values = {"id": own, "week": ["2026-W20"], "span": [f"{n:016x}" for n in range(1, 7)]}
        values |= {"name": tables if "tables" in path else queries, "by": ["pair", "tester"]}
        found = [path] if path != "/v1/queries/{name}/export" else []  # the same queries again
        for name in re.findall(r"{(\w+)", path):
            found = [re.sub(rf"{{{name}.*?}}", it, each) for each in found for it in values[name]]
        yield from ((each, QUERY | {"id": own[0]}) for each in found)


def test_everything_works_at_the_limits(home, workspace, tmp_path):
    need(Path("/proc/self/stat").exists(), "Linux")
    for content in (list(events()), *([each] for each in documents())):
        assert ingest(workspace.store, content).errors == []
    # As the first release stored it.
    old = jsonl([shapes.tie(0, *actions(15_000), request_id="old", tag="E2.1")]).strip()
    workspace.store.insert(
        Collection.EVENTS, [Entry(Collection.EVENTS, T0, old).to_record(None, T0)]
    )
    (policy := tmp_path / "policy.json").write_text(json.dumps(wire.POLICY))

    settings = {"ingest_workers": 0, "retry_policy": policy, "refresh_seconds": 600}
    with service_process(home, **settings) as api:
        api.timeout = 600
        pid = api.process.pid
        resource.prlimit(pid, resource.RLIMIT_DATA, (4 * MEMORY_BYTES,) * 2)  # spares the machine

        def cpu_seconds():
            times = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
            return sum(map(int, times)) / os.sysconf("SC_CLK_TCK")

        def jobs():
            runs = {each["name"]: each["failure"] for each in api.get("/v1/jobs").json()["jobs"]}
            return runs.keys() >= {"refresh", "reports", "traces"} and runs

        assert set(eventually(jobs, 600).values()) == {None}
        label = {"text": TEXT, "action": "player.pause"}
        assert api.post("/v1/labels", json=[label]).json()["accepted"] == 1
        faults = []
        for path, query in addresses(api):
            before = cpu_seconds()
            answer = api.get(path, params=query | QUERY_OF.get(path, {}))
            seconds = cpu_seconds() - before
            peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
            print(path, answer.status_code, f"{seconds:.1f} s", f"{peak // 1024} MB")
            if answer.is_error or seconds > CPU_SECONDS or peak * 1024 > MEMORY_BYTES:
                faults.append(path)
        assert faults == []
        assert api.get("/v1/review", params=QUERY).json()["cases"]
        assert api.get("/v1/retry-findings").json()["high"]
