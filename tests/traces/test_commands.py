"""The commands, straight on files."""

import json
import subprocess

import pytest

from tests.traces import wire
from tests.traces.wire import POLICY, agent, grammar, model, otlp, replay, side, tool

PLAY = {"actionName": "play"}
HOSTILE = "[red]\x1b[2J\ud83d"


@pytest.fixture
def file(tmp_path):
    def write(name, document):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(wire.encoded(document))
        return path

    return write


@pytest.mark.parametrize(
    ("arguments", "verdict", "codes"),
    [
        ('{"invoice": 7}', "HIGH", [3, 3, 0]),
        (None, "MEDIUM", [0, 3, 0]),
        ('{"invoice": 8}', "SAFE", [0, 0, 0]),
    ],
)
def test_analyze_retry_exits_3_at_the_threshold(cli, file, home, arguments, verdict, codes):
    attempts = file("1.json", otlp(tool(1))), file("2.json", otlp(tool(2, None, arguments)))
    command = ("analyze-retry", *attempts, "--policy", file("policy.json", POLICY))
    gates = ([], ["--fail-on", "medium"], ["--fail-on", "never"])
    assert [cli(*command, *gate).code for gate in gates] == codes
    assert cli(*command, "--json").json["verdict"] == cli(*command).out.split()[0] == verdict
    assert not home.exists()


def test_bad_input_gives_exit_1_and_no_verdict(cli, file):
    good, policy = file("good.json", otlp(tool(1))), file("policy.json", POLICY)
    for attempt, rules, complaint in [
        (file("odd.json", {"a": 1}), policy, "odd.json: is in no known trace format"),
        (file("page.json", wire.langfuse_pages()[0]), policy, "page.json: is an incomplete export"),
        ("absent.json", policy, "absent.json: cannot be read"),
        ("0af7", policy, "no stored trace has the id '0af7', and there is no such file"),
        (good, good, "good.json: the retry policy has no schema_version"),
    ]:
        run = cli("analyze-retry", good, attempt, "--policy", rules, "--json")
        assert (run.code, run.out, complaint in run.err) == (1, "", True), run.err
    assert cli("analyze-retry", good).code == 2


def test_a_folders_pages_are_read_in_the_order_of_their_numbers(cli, file):
    first, last = wire.langfuse_pages()
    file("export/page10.json", last)
    (trace,) = cli("traces", file("export/page9.json", first).parent, "--json").json["traces"]
    assert (trace["spans"], trace["judgeable"], trace["toolCalls"][0]["outcome"]) == (
        2,
        True,
        "failed",
    )


def test_traces_says_what_evidence_is_lacking(cli, file):
    path = file(
        "t.json", otlp(tool(1, None, "__REDACTED__"), tool(2, None, "{}"), tool(3, name="mail"))
    )
    out = cli("traces", path, "--policy", file("policy.json", POLICY)).out
    for gap in ("lacks the evidence", "charge without arguments", "invoice missing", "mail, which"):
        assert gap in out


def test_a_drafted_policy_can_be_used(cli, file):
    attempt = file("t.json", otlp(tool(1), tool(2)))
    policy = file("draft.json", cli("analyze-retry", attempt, "--draft-policy").json)
    assert cli("analyze-retry", attempt, "--policy", policy).code == 3


def test_a_timeline_always_counts_what_it_folds(cli, file):
    title = model(3, 1, "Write a title.", name="titler")
    path = file("t.json", otlp(agent(1), model(2, 1, asks="charge"), title))
    folded, unfolded = cli("timeline", path).out, cli("timeline", path, "--utility").out
    assert ("titler" in folded, "Utility calls folded: 1 model" in folded) == (False, True)
    assert "titler" in unfolded


def test_names_stay_text_in_the_terminal(cli, file):
    trace = file("t.json", otlp(tool(1, name=HOSTILE, result=HOSTILE)))
    run = file("r.json", replay(side(PLAY), side({HOSTILE: 1}), HOSTILE, HOSTILE))
    retry = ("analyze-retry", trace, "--policy", file("policy.json", POLICY))
    for command in (("timeline", trace), ("traces", trace), retry, ("diff", run)):
        out = cli(*command).out
        assert ("[red]\\x1b[2J\ufffd" in out, "\x1b" in out) == (True, False), command


def test_diff_is_a_gate_and_shows_one_utterance_stage_by_stage(cli, file):
    same = replay(side(PLAY), side(PLAY), "u1")
    lost = replay(side(PLAY, grammar()), side(None, grammar("Stop")), "u2")
    both = file("both.jsonl", f"{json.dumps(same)}\n{json.dumps(lost)}\n".encode())
    assert (
        cli("diff", both).code
        == cli("diff", file("same.json", same), "--fail-on", "differ").code
        == 0
    )
    assert cli("diff", both, "--fail-on", "differ").code == 3
    lines = [line.split() for line in cli("diff", both, "--utterance", "u2").out.splitlines()]
    assert ["grammar-match", "diverge", "hit,", "rule", "Play", "hit,", "rule", "Stop"] in lines


def test_repo_shows_the_edit_between_the_pinned_versions(cli, file, tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, "-C", tmp_path, *arguments]
        return subprocess.check_output(command, text=True).strip()

    def edit_between(a, b):
        row = replay(side(PLAY, grammar()), side(None, grammar(hash_="2")))
        pins = ({"sha": sha, "workingTree": sha is None} for sha in (a, b))
        run = file(
            "run.json",
            {"descriptor": dict(zip("ab", pins, strict=True)) | {"runId": "run-1"}, "rows": [row]},
        )
        done = cli("diff", run, "--repo", tmp_path / "rules", "--json")
        return done.err or done.json["runs"][0]["groups"][0]["fileDiff"]

    git("init", "-q")
    commits = []
    for text in (b"one\n", b"two\n"):
        file("rules/player.agr", text), file("other/player.agr", b"namesake " + text)
        git("add", "rules", "other"), git("commit", "-qm", "Edit")
        commits.append(git("rev-parse", "HEAD"))
    file("rules/player.agr", b"three\n")
    assert edit_between(*commits).endswith("-one\n+two\n")
    assert "namesake" not in edit_between(*commits)
    assert edit_between(commits[0], None).endswith("-one\n+three\n")
    assert edit_between(None, commits[1]).endswith("-three\n+two\n")
    assert "has no commit '--stat'" in edit_between("--stat", None)
