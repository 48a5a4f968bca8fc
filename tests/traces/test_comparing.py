"""Two runs' traces, compared and reviewed."""

import csv
import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from formats.batching import slices
from tests.dashboard.reading import read
from tests.support import local
from tests.support.processes import environment, need
from tests.traces import wire
from tests.traces.wire import otlp, span, turn

ROOT = Path(__file__).parents[2]
PRODUCERS = Path(__file__).parent / "producers"
GUIDE = (ROOT / "docs/agents.md").read_text("utf-8")
BEFORE = [("user", "I owe you"), ("assistant", "Shall I bill you?")]


def saved(path, document):
    path.write_bytes(wire.encoded(document))
    return path


@pytest.fixture
def runs(tmp_path):
    """The new run describes a tool anew, and breaks one request."""

    def run(name, first, picks, description):
        tools = [{"name": "charge", "description": description}, {"name": "track"}]
        offer = {"gen_ai.tool.definitions": json.dumps(tools), "service.version": "1"}
        said = ([*BEFORE, ("user", "Yes")], [("user", "Where is it?")])
        calls = [turn(1, None, said[n], picks[n], trace=first + n, extra=offer) for n in (0, 1)]
        return saved(tmp_path / name, otlp(*calls))

    return run("old.json", 1, ["charge", "track"], "Bills."), run(
        "new.json", 3, ["", "track"], "Asks."
    )


def test_a_reviewer_sees_the_descriptions_and_the_earlier_turns(cli, runs, home):
    (case,) = cli("review", *runs, "--json").json["cases"]
    assert (case["text"], set(case["options"])) == ("Yes", {"charge", "track", "nothing"})
    assert case["descriptions"] == {"charge": ["Asks.", "Bills."]}
    assert [(said["role"], said["text"]) for said in case["earlier"]] == BEFORE
    assert cli("traces", "--json").json["stored"] == 0


def test_a_broken_request_opens_both_traces(cli, runs, home):
    assert cli("import", runs[0]).code == 0  # spans that are stored already still get the name
    for name, path in zip(("old", "new"), runs, strict=True):
        assert cli("import", path, "--experiment", name).code == 0
    cli("label", "Yes", "charge")
    with local.service(home) as api:
        page = read(api, "/picks", experiment="old", new="new", count="broken")
        assert "Route “Yes” charge in old" in read(api, page.link("Old trace")).text
        assert "Route “Yes” no tool in new" in read(api, page.link("New trace")).text


def test_the_list_of_requests_names_both_traces(cli, runs):
    (row,) = csv.DictReader(cli("compare", *runs, "--csv").out.splitlines())
    assert (int(row["old_trace_id"], 16), int(row["new_trace_id"], 16)) == (1, 3)


def test_a_shadow_of_a_traced_agent_opens_the_trace_that_served(cli, runs, workspace):
    assert cli("import", runs[0]).code == 0
    request = {"requestId": f"{1:032x}/{1:016x}", "time": wire.iso(1), "text": "Yes"}
    local.load(workspace, [request | {"type": "route", "experiment": "new", "shadow": True}])
    (row,) = csv.DictReader(cli("compare", "new", "--csv").out.splitlines())
    assert (row["old"], int(row["old_trace_id"], 16)) == ("charge", 1)


def test_two_conventions_are_compared(cli):
    files = (PRODUCERS / f"route-{name}.json.gz" for name in ("strands", "openai-agents"))
    (found,) = cli("compare", *files, "--json").json["comparisons"]
    assert [(move["old"], move["new"]) for move in found["moves"]] == [("print_label", "Labels")]
    assert found["gain"]["requests"]["compared"] == 5


def test_inspect_logs_are_compared(cli, tmp_path):
    def log(name, asks):
        sample = wire.sample(wire.generate("m", None, asks=asks, tools=[{"name": "charge"}]), id=1)
        return saved(tmp_path / name, wire.eval_archive(wire.encoded(sample)))

    (found,) = cli("compare", log("a.eval", True), log("b.eval", False), "--json").json[
        "comparisons"
    ]
    assert [(move["old"], move["new"]) for move in found["moves"]] == [("charge", "nothing")]


def test_runs_without_content_pass_no_gate_and_are_told_the_setting(cli, tmp_path):
    def run(name, first, picks):
        calls = (turn(1, None, [], pick, trace=first + n) for n, pick in enumerate(picks))
        return saved(tmp_path / name, otlp(*calls))

    swapped = run("a.json", 1, ["charge", ""]), run("b.json", 3, ["", "charge"])
    done = cli("compare", *swapped, "--fail-on", "worse")
    assert (done.code, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in done.err) == (
        1,
        True,
    )


def test_an_unknown_pick_is_unlabelled(cli, tmp_path):
    old = saved(tmp_path / "a.json", otlp(turn(1, None, [("user", "pay")], "charge")))
    new = saved(tmp_path / "b.json", otlp(turn(1, None, [("user", "pay")], None, trace=2)))
    cli("label", "pay", "charge")
    done = cli("compare", old, new, "--fail-on", "worse", "--json")
    (found,) = done.json["comparisons"]
    assert (done.code, found["gain"]["requests"]["unlabelled"]) == (3, 1)
    assert any("The model's reply is not recorded" in note for note in found["notes"])


def test_the_guide_leads_from_a_real_agent_to_a_verdict(home, tmp_path):
    need((ROOT / ".tools/agent").is_dir(), "the example's environment, from `make .tools/agent`")
    for name in (".tools", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    _, *commands = re.findall(r"^```sh\n(.*?)```", GUIDE, re.DOTALL | re.MULTILINE)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = environment(home) | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        ["bash", "-ec", "".join(commands)], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    (shown,) = re.findall(r"```text\n(.*?)```", GUIDE, re.DOTALL)
    assert " ".join(done.stdout.split()).count(" ".join(shown.split())) == 2


def test_the_example_exports_to_a_service_that_judges_it(cli, home, tmp_path):
    need((ROOT / ".tools/agent").is_dir(), "the example's environment, from `make .tools/agent`")
    with local.service(home) as api:
        env = environment(home) | {"OTEL_EXPORTER_OTLP_ENDPOINT": str(api.base_url)}
        agent = [ROOT / ".tools/agent/bin/python", "-B", ROOT / "examples/agent/agent.py"]
        for version in ("before", "after"):
            subprocess.run([*agent, version], env=env, check=True)
        for step in ("init", "apply"):
            assert cli("plan", step, tmp_path / "plan.toml").code == 0
        api.workspace.refresh()
        assert api.get("/v1/experiments/after").json()["requests"] == 48
        assert api.get("/v1/verdicts/after").json()["verdict"] == "hold"


@pytest.mark.interop
def test_real_picks_as_shuffled_spans_give_the_comparison_of_their_files(cli, api, shared_data):
    folder, spans = shared_data / "compare", []
    for name in ("old", "lost-card"):
        with gzip.open(folder / f"{name}.csv.gz", "rt", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                trace = len(spans) + 1
                spans.append(span(1, None, {"service.version": name}, trace=trace))
                spans.append(
                    turn(2, 1, [("user", row["text"])], row["pick"], offers=(), trace=trace)
                )
    Random(1).shuffle(spans)
    for batch in slices(spans, 2000):
        assert api.post("/v1/traces", json=otlp(*batch)).json() == {}
    labels = ("--labels", folder / "labels.csv.gz", "--json")
    files = cli("compare", folder / "old.csv.gz", folder / "lost-card.csv.gz", *labels).json
    traces = cli("compare", "old", "lost-card", *labels).json
    (of_files,), (of_traces,) = files["comparisons"], traces["comparisons"]
    for key in ("gain", "accuracy", "actions", "moves"):
        assert of_traces[key] == of_files[key], key
    assert of_traces["gain"]["harmed"] == ["report_lost_card"]
