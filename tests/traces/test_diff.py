from io import BytesIO

import pytest

from analytics.typeagent.replays.runs import diff_runs
from formats.errors import BadInput
from formats.typeagent.replay_records import read_replays
from tests.traces.wire import encoded, grammar, node, replay, side

PLAY, STOP = {"actionName": "play"}, {"actionName": "stop"}
CACHED = (node("cache-consult"), node("grammar-match", None, "not-reached"))
REJECTED = node("wildcard-validation", "rejected")
SCHEMA = node("action", schema={"sourceFilePath": "C:\\src\\player.ts"})
UNTRUSTED = grammar("Other", rankingParity="diverged")


def diff_of(document):
    return diff_runs(read_replays(BytesIO(encoded(document)), "run.json"))


@pytest.mark.parametrize(
    ("a", "b", "parity"),
    [
        ({"x": 1, "y": [2]}, {"y": [2.0], "x": 1}, "match"),
        ("text", None, "match"),
        ({"x": True}, {"x": 1}, "differ"),
        ({"x": None}, {}, "differ"),
        ({}, [], "differ"),
        ({}, None, "differ"),
    ],
)
def test_actions_are_compared_as_json(a, b, parity):
    assert diff_of(replay(side(a), side(b))).traces[0].parity == parity


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (side(PLAY, grammar()), side(STOP, *CACHED), ("cache-decided", "B", None, "high")),
        (side(PLAY, *CACHED), side(STOP, *CACHED), ("cache-decided", None, None, "high")),
        (
            side(PLAY, grammar()),
            side(None, grammar(hash_="2", file="b.agr"), REJECTED),
            ("grammar-differs", None, "player.agr", "high"),
        ),
        (
            side(PLAY, grammar(), REJECTED),
            side(STOP, grammar()),
            ("wildcard-validation", "A", None, "high"),
        ),
        (
            side(PLAY, grammar()),
            side(PLAY | {"n": 1}, UNTRUSTED, SCHEMA),
            ("action-payload", None, "player.ts", "low"),
        ),
        (
            side(PLAY, grammar()),
            side(STOP, UNTRUSTED, REJECTED),
            ("unattributed", None, None, "low"),
        ),
    ],
)
def test_the_first_rule_that_fits_is_the_cause(a, b, expected):
    (found,) = diff_of(replay(a, b)).traces
    assert (found.cause.kind, found.cause.side, found.cause.file_name, found.confidence) == expected


def test_the_action_diff_names_each_field():
    a, b = {"p": {"on": True, "ids": [1, 2]}}, {"p": {"on": False, "ids": [1], "new": None}}
    changes = diff_of(replay(side(a), side(b))).traces[0].action_diff
    assert [(c.path, c.change, c.a, c.b) for c in changes] == [
        ("p.ids[1]", "removed", 2, None),
        ("p.new", "added", None, None),
        ("p.on", "changed", True, False),
    ]


def test_a_run_lists_changes_first_and_groups_them_by_cause_and_file():
    outcomes = [(PLAY, PLAY), (None, PLAY), (PLAY, STOP), (PLAY, None), (STOP, None)]
    rows = [
        replay(side(a, grammar()), side(b, grammar(hash_="2")), f"u{n}")
        for n, (a, b) in enumerate(outcomes)
    ]
    found = diff_of([*rows, rows[1]])
    assert [trace.utterance_id for trace in found.traces] == ["u3", "u4", "u2", "u1", "u0"]
    ((group,),) = [run.groups for run in found.runs]
    assert (group.file_name, group.lost, group.gained, group.changed) == ("player.agr", 2, 1, 1)


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        ({"resourceSpans": []}, "neither a resolution trace"),
        ({"utteranceId": "u1", "a": side(PLAY)}, "missing required field `b`"),
        ({"descriptor": {}, "rows": {}}, "holds no resolution traces"),
        (
            {
                "descriptor": {},
                "rows": [replay(side(PLAY), side(PLAY, node("x", debugInfoRef="9")))],
            },
            "row 1 is incomplete: debugInfoRef '9'",
        ),
    ],
)
def test_bad_input_says_what_is_missing(document, complaint):
    with pytest.raises(BadInput, match=complaint):
        diff_of(document)
