"""Against what the real producers wrote, and what their own tools conclude from it."""

import json
from io import BytesIO

import pytest

from analytics.typeagent.replays.runs import diff_runs
from formats.typeagent.replay_records import read_replays
from tests.traces.wire import analysis_of, timeline_of

pytestmark = pytest.mark.interop


@pytest.mark.parametrize("name", ["resolution-traces.jsonl", "resolution-run.json"])
def test_every_resolution_matches_studio(shared_data, name):
    folder = shared_data / "typeagent"
    expected = json.loads((folder / "resolution-expected.json").read_text())
    found = {}
    for diff in diff_runs(read_replays(BytesIO((folder / name).read_bytes()), name)).traces:
        row = diff.model_dump(exclude={"cause": {"file_path"}})
        notes = {
            "hasPathNote": bool(diff.path_note),
            "hasConfidenceNote": bool(diff.confidence_note),
        }
        found[diff.utterance_id] = row | notes
    assert found.keys() == expected.keys()
    for id_, row in expected.items():
        del row["origin"], row["note"]
        assert {key: found[id_][key] for key in row} == row, id_


def test_every_retry_verdict_matches(shared_data):
    folder = shared_data / "traces"
    policy = (folder / "retry-policy.json").read_bytes()
    for row in json.loads((folder / "retry-expected.json").read_text()):
        attempts = [(folder / name).read_bytes() for name in row["attempts"]]
        assert analysis_of(*attempts, policy=policy).verdict == row["verdict"], row


def _as_fixture(node, expected):
    """Our node in the terms of Inspect's fixtures, whose call ids begin with m, t or w."""
    expected["event_uuids"] = [id_ for id_ in expected["event_uuids"] if id_[0] in "mtw"]
    fields = node.model_dump(by_alias=False) | {"event_uuids": [call.id for call in node.calls]}
    for key in ("children", "branches"):
        pairs = zip(getattr(node, key), expected.get(key, []), strict=True)
        fields[key] = [_as_fixture(*pair) for pair in pairs]
    return {key: fields[key] for key in expected}


def test_inspects_own_fixtures(shared_data):
    paths = sorted((shared_data / "traces/inspect/fixtures").glob("*.json"))
    assert len(paths) == 8
    for path in paths:
        expected = json.loads(path.read_text())["expected"]["agent"]
        assert _as_fixture(timeline_of(path.read_bytes()).root, expected) == expected, path.name


def _ours(node):
    return (
        (node.id, node.name, node.kind, node.utility, node.tool_invoked, node.branched_from),
        node.total_tokens or 0,
        [call.id for call in node.calls if call.kind == "model"],
        sum(call.kind == "tool" for call in node.calls),
        [_ours(child) for child in node.children],
        [_ours(branch) for branch in node.branches],
    )


def _theirs(node):
    labels = ("id", "name", "span_type", "utility", "tool_invoked", "branched_from")
    return (
        tuple(node[label] for label in labels),
        node["total_tokens"],
        node["model_event_uuids"],
        node["event_counts"].get("tool", 0),
        [_theirs(child) for child in node["children"]],
        [_theirs(branch) for branch in node["branches"]],
    )


def test_real_logs_give_inspects_trees_and_lose_no_call(shared_data):
    paths = sorted((shared_data / "traces/inspect").glob("*/expected.json"))
    assert len(paths) == 10
    for path in paths:
        expected = json.loads(path.read_text())
        ours = timeline_of((path.parent / expected["log"]).read_bytes())
        if path.parent.name == "subagent_in_bare_solver":
            assert (ours.model_calls, ours.tool_calls, ours.total_tokens) == (4, 2, 480)
        else:
            assert _ours(ours.root) == _theirs(expected["root"]), path.parent.name


@pytest.mark.parametrize(
    "name",
    [
        "openai-agents/attempt-1.json",
        "openai-agents/variants/content-off-attempt-1.json",
        "openai-agents/variants/responses-api-attempt-1.json",
        "openai-agents/variants/custom-endpoint-responses-attempt-1.json",
        "openinference/attempt-1.json",
        "openinference/variants/double-instrumented-attempt-1.pb",
        "openinference/variants/responses-api-attempt-1.pb",
        "genai/attempt-2.pb",
        "genai/variants/js-serializer-attempt-2.json",
        "genai/variants/nonspec-base64-ids-attempt-2.json",
        "langfuse/attempt-1.json",
        "langfuse/sdk-otlp/attempt-1.pb.gz",
    ],
)
def test_one_story_has_the_same_figures_in_every_format(shared_data, name):
    found = timeline_of((shared_data / "traces" / name).read_bytes())
    assert (found.model_calls, found.utility_calls, found.tool_calls) == (3, 0, 2)
    assert found.total_tokens == (100 + 20) + (140 + 20) + (180 + 20)
    assert found.warnings == []


def test_a_langfuse_export_without_its_first_page_is_not_called_safe(cli, shared_data):
    folder = shared_data / "traces"
    attempts = ("langfuse/variants/paged-attempt-1.page2.json", "langfuse/attempt-2.json")
    policy = folder / "retry-policy.json"
    run = cli("analyze-retry", *(folder / name for name in attempts), "--policy", policy)
    assert (run.code, run.out) == (1, "")
    assert "asked for issue_refund" in run.err
