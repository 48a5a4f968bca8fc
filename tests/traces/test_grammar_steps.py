import json

import pytest

from tests.dashboard.reading import read
from tests.explore.shapes import saved
from tests.support.local import ingest
from tests.traces.wire import grammar, node, replay, side
from tiebreak.demo.traces_replay import replay_run

PLAY, STOP = {"actionName": "play"}, {"actionName": "stop"}
HEAD = {"kind": "git", "ref": "HEAD"}


def matching(*labels, text="play 🎵 loud", first_part=0):
    """A grammar node that tries each label at the start. `"play"` matches, with a wildcard."""
    events, parts = [], dict(enumerate([*labels, "$x:wildcard"], first_part))
    end = len(text.encode("utf-16-le")) // 2
    for number, label in list(parts.items())[:-1]:
        at = {"rule": f"<Start>[{number}]", "inputPos": 0}
        events += [at | {"kind": "ruleEntered", "depth": 0}]
        events += [at | {"kind": "partAttempted", "part": number}]
        if label == '"play"':
            at |= {"inputPos": 4}
            events += [at | {"kind": "partMatched", "part": number, "endPos": 4}]
            events += [at | {"kind": "partAttempted", "part": max(parts)}]
            events += [at | {"kind": "partMatched", "part": max(parts), "endPos": 4}]
            events += [at | {"kind": "ruleExited", "result": "matched", "inputPos": end}]
        else:
            events += [at | {"kind": "partFailed", "part": number}]
        events += [{"kind": "backtrack", "inputPos": 0}]
    info = {
        "grammarHash": str(len(labels)),
        "partLabels": list(parts.items()),
        "parts": [
            [n, {"displayPath": "C:\\g\\p.agr", "range": {"start": {"line": n}}}] for n in parts
        ],
    }
    trace = {"input": text, "events": [each | {"seq": n} for n, each in enumerate(events)]}
    return node("grammar-match", trace=trace, debugInfo=info)


def stepped(cli, source, utterance="u1"):
    return cli("diff", source, "--utterance", utterance, "--steps", "--json").json["traces"][0]


def marks(steps):
    return [(block["status"], block["mark"]) for block in steps["blocks"]]


def test_shifted_numbers_are_no_difference(cli, tmp_path):
    a, b = (side(PLAY, matching('"stop"', '"play"', first_part=n)) for n in (0, 7))
    steps = stepped(cli, saved(tmp_path, "t.json", replay(a, b)))["steps"]
    assert steps["firstDifference"] is None
    taken = [(s["label"], s["consumed"], s["file"], s["line"]) for s in steps["b"] if s["consumed"]]
    assert taken == [('"play"', "play", "p.agr", 9), ("$x:wildcard", "🎵 loud", "p.agr", 10)]


def test_one_sided_failures_fold_and_the_rule_that_won_is_marked(api, cli, tmp_path):
    a = side(PLAY, matching('"one"', '"two"', '"three"', '"play"'))
    b = side(STOP, matching('"one"', '"two"', '"<new>"', '"three"', '"play"'))
    path = saved(tmp_path, "t.json", replay(a, b))
    trace = stepped(cli, path)
    steps = trace["steps"]
    assert steps["firstDifference"] == 2 * 4 + 1
    assert marks(steps) == [("failed", None), ("same", "winner")]
    out = cli("diff", path, "--utterance", "u1", "--steps").out
    assert '4 attempts failed: "one", "two", "<new>", "three"' in out
    assert api.post("/v1/events", content=path.read_bytes()).json()["accepted"] == 1
    assert api.get("/v1/runs/run-1?utterance=u1&steps=true").json()["traces"] == [trace]
    assert "steps" not in api.get("/v1/runs/run-1?utterance=u1").json()["traces"][0]
    page = read(api, read(api, "/run", id="run-1").link("Grammar steps, and other runs"))
    assert 'The rule that won matches "play"' in page.text
    assert "The sides part here" not in page.text


@pytest.mark.parametrize(
    ("utterance", "status", "words"),
    [("u17", "differs", ["play in the", "play"]), ("u7", "only-a", ["stop the"])],
)
def test_the_sides_part_where_they_take_other_words(cli, tmp_path, utterance, status, words):
    steps = stepped(cli, saved(tmp_path, "run.json", replay_run(10**12)), utterance)["steps"]
    (block,) = (block for block in steps["blocks"] if block["mark"])
    taken = [[s["consumed"] for s in steps[n][slice(*block[n])] if s["consumed"]] for n in "ab"]
    assert (block["mark"], block["status"]) == ("parting", status)
    assert [own[0] for own in taken if own] == words


def test_a_trimmed_trace_is_not_said_to_agree(cli, tmp_path):
    traced = matching('"stop"', '"play"')
    del traced["trace"]["events"][:4]
    path = saved(tmp_path, "t.json", replay(side(PLAY, traced), side(STOP, traced)))
    out = cli("diff", path, "--utterance", "u1", "--steps").out
    assert "Too little was recorded" in out
    assert "keep all of its grammar nodes' trace.events" in out
    assert {mark for _, mark in marks(stepped(cli, path)["steps"])} == {None}


def test_actions_that_differ_get_no_tick(api, cli, tmp_path):
    a = side(PLAY, grammar(), node("action"))
    row = replay(a, side(STOP, grammar(hash_="2"), node("action")))
    lines = cli("diff", saved(tmp_path, "t.json", row)).out.splitlines()
    assert ["action", "differs", "hit", "hit"] in [line.split() for line in lines]
    api.post("/v1/events", json=row)
    assert "Action The actions differ" in read(api, "/run", id="run-1").text


def test_a_grammar_is_found_although_a_secret_in_it_was_masked(workspace, cli):
    both = side(PLAY, matching('"sk-abcdefghijkl"'))
    ingest(workspace.store, [replay(both, both)])
    assert stepped(cli, "run-1")["steps"]["a"][1]["label"] == '"******"'


def test_missing_and_malformed_steps(cli, tmp_path):
    traced = side(PLAY, matching('"play"'))
    path = saved(tmp_path, "t.json", replay(traced, side(STOP, node("cache-consult"))))
    steps = stepped(cli, path)["steps"]
    assert (steps["b"], steps["firstDifference"]) == ([], 0)
    assert steps["notes"] == ["B has no steps: its grammar did not run, or was not traced."]
    assert cli("diff", path, "--steps").code == 2
    traced["nodes"][0]["trace"]["events"][2]["inputPos"] = "four"
    path = saved(tmp_path, "t.json", replay(traced, traced))
    assert "events[2].inputPos" in cli("diff", path, "--utterance", "u1", "--steps").err
    assert cli("diff", path).code == 0


def test_other_runs_say_whether_a_difference_still_holds(workspace, cli):
    def run(name, day, b, **fields):
        row = replay(side(PLAY), side(b), f"id-{day}", name)
        return row | {"capturedAt": f"2026-05-0{day}T00:00:00Z"} | fields

    rows = [run("asked", 1, STOP), run("still", 2, STOP), run("lost", 3, None)]
    rows += [run("fixed", 4, PLAY, utterance="Play!"), run("unrelated", 1, STOP, utterance="stop")]
    ingest(workspace.store, rows)
    assert [(it["runId"], it["outcome"]) for it in stepped(cli, "asked", "id-1")["otherRuns"]] == [
        ("fixed", "agree"),
        ("lost", "other-difference"),
        ("still", "same-difference"),
    ]


def test_each_row_is_shown_as_it_was_recorded(api, cli):
    usual = replay(side(PLAY, version=HEAD), side(PLAY), run="")
    swapped = replay(side(STOP), side(PLAY, version=HEAD), run="") | {"utterance": "swapped"}
    pins = {"a": {"spec": HEAD, "label": "main", "sha": "abc"}, "b": {"workingTree": True}}
    run = {"descriptor": {"runId": "", **pins}, "rows": [usual, swapped]}
    assert api.post("/v1/events", json=run).json()["accepted"] == 2
    api.workspace.refresh()
    row = api.get("/v1/runs/").json()["traces"][0]
    assert [row[each]["version"]["label"] for each in "ab"] == ["working tree", "main"]
    assert "in this row, A is working tree and B is main" in cli("diff", "").out
    page = read(api, read(api, "/runs").link("A run without an id"))
    for words in ("swapped", "play"):
        chosen = read(api, next(href for text, href in page.links if text.startswith(words)))
        (current,) = (own for _, own in chosen.elements if own.get("aria-current") == "true")
        assert next(text for text, href in chosen.links if href == current["href"]).startswith(
            words
        )


@pytest.mark.interop
def test_the_real_trace(cli, shared_data):
    path = shared_data / "typeagent" / "resolution-trace-untrimmed.json"
    steps, recorded = stepped(cli, path, "u06")["steps"], json.loads(path.read_bytes())
    for name in "ab":
        events = recorded[name]["nodes"][1]["trace"]["events"]
        assert [each["kind"] for each in steps[name]] == [each["kind"] for each in events]
    assert [steps[name][steps["firstDifference"]]["label"] for name in "ab"] == [
        "<Pause>",
        "<Louder>",
    ]
    assert [each["consumed"] for each in steps["a"] if each["consumed"]][:2] == [
        "switch to",
        "kitchen",
    ]
    assert [found for found in marks(steps) if found[1]] == [("same", "winner")]
