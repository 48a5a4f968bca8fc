"""Labels become TypeAgent's preferences."""

import json
import random
import string
import subprocess

import pytest

from analytics.typeagent.preferences import collation_key
from tests.explore.shapes import action, tie
from tests.support.local import load
from tests.support.processes import program

PLAYERS = ("player.pause", "Local.local-files.pause")
COMMAND = ("compare", "E1.2", "--strategy", "preferences")


@pytest.fixture
def fitted(cli, workspace, tmp_path):
    def fitted(cases, *flags):
        """Each case is the candidates, and the label of a phrase of its own."""
        events = [tie(n, *own, request=f"say {n}", tag="E1.2") for n, (own, _) in enumerate(cases)]
        load(workspace, events)
        rows = (f"say {n},{label}\n" for n, (_, label) in enumerate(cases) if label)
        (labels := tmp_path / "labels.csv").write_text("text,label\n" + "".join(rows))
        return cli(*COMMAND, "--labels", labels, "--json", *flags)

    return fitted


def gain(run):
    assert run.out, run.err
    return run.json["comparisons"][0]["gain"]


def test_a_set_gets_the_action_that_its_labels_name_most(fitted, cli, tmp_path):
    larger = (*PLAYERS, "mail.pause")
    cases = [(PLAYERS, PLAYERS[1])] * 30 + [(PLAYERS, PLAYERS[0])] * 2 + [(larger, None)]
    run = fitted(cases, "--out", tmp_path)
    assert gain(run)["verdict"] == "better"
    assert (gain(run)["requests"]["fixed"], gain(run)["requests"]["broken"]) == (30, 2)

    written = json.loads((tmp_path / "collisionPreferences.json").read_text())
    (preference,) = written.pop("preferences")
    assert preference.pop("createdAt") == preference.pop("updatedAt")
    assert written == {"schemaVersion": 1}
    assert preference == {
        "key": "Local.local-files.pause|player.pause",
        "candidateSet": [action(PLAYERS[1]), action(PLAYERS[0])],
        "chosen": {"schemaName": "Local.local-files", "actionName": "pause"},
        "origin": "explicit",
        "hitCount": 0,
    }
    cli("label", "--file", tmp_path / "labels.csv")
    assert gain(cli(*COMMAND, "--json"))["requests"] == gain(run)["requests"]


def test_what_is_only_memorized_is_no_gain(fitted):
    run = fitted([((f"a{n}.go", f"b{n}.go"), f"b{n}.go") for n in range(40)])
    assert (gain(run)["verdict"] != "better", gain(run)["requests"]["fixed"]) == (True, 0)


def test_a_phrase_never_votes_for_its_own_pick(fitted):
    """Fitted to all three, the second would win and fix two. Without itself, each of them ties."""
    requests = gain(fitted([(PLAYERS, PLAYERS[1])] * 2 + [(PLAYERS, PLAYERS[0])]))["requests"]
    assert (requests["fixed"], requests["broken"]) == (0, 1)


def test_a_users_own_preferences_stay(fitted, cli, tmp_path):
    own = {"key": "a.go|b.go", "chosen": action("a.go"), "origin": "learned", "hitCount": 7}
    (file := tmp_path / "mine.json").write_text(
        json.dumps({"schemaVersion": 1, "preferences": [own]})
    )
    cases = [(("a.go", "b.go"), "b.go"), (PLAYERS, PLAYERS[0])]
    assert "another choice for a.go|b.go" in fitted(cases, "--out", file).err
    kept, added = json.loads(file.read_text())["preferences"]
    assert (kept, added["chosen"]) == (own, action(PLAYERS[0]))

    file.write_text('{"name": "another file"}')
    assert (fitted(cases, "--out", file).code, file.read_text()) == (1, '{"name": "another file"}')


def test_nothing_is_written_without_labels_or_past_a_tripped_gate(fitted, cli, tmp_path):
    out = ("--out", tmp_path / "out")
    assert fitted([(PLAYERS, PLAYERS[1])] * 2, "--fail-on", "undecided", *out).code == 3
    assert "no preference was fitted" in cli(*COMMAND, *out).err
    assert cli(*COMMAND, "--fail-on", "worse").code == 1
    assert "tiebreak import" in cli("compare", "routes.jsonl", *COMMAND[2:], *out).err
    assert not (tmp_path / "out").exists()


def test_keys_are_sorted_as_javascript_sorts_them():
    draw = random.Random(1)
    alphabets = ("aAbB.-_1é", string.ascii_letters + string.digits + string.punctuation)
    names = list({"".join(draw.choices(own, k=draw.randint(1, 4))) for own in alphabets * 500})
    ordered = "JSON.parse(process.argv[1]).sort((a, b) => a.localeCompare(b, 'en'))"
    script = f"console.log(JSON.stringify({ordered}))"
    done = subprocess.run([program("node"), "-e", script, json.dumps(names)], capture_output=True)
    assert sorted(names, key=collation_key) == json.loads(done.stdout)
