import pytest
from msgspec.structs import replace

from analytics.typeagent.collisions.probe_analysis import analyze_probes
from analytics.typeagent.collisions.probes import Rule
from analytics.typeagent.collisions.stored import newest_probe_run
from tests.explore.shapes import phrase, probe_run, saved, translated, translation_run
from tests.support.local import load

MISROUTES = {
    "cross-agent-hub": ["a.x>hub.All", "b.x>hub.All", "c.x>greedy.X", "c.y>greedy.X"],
    "sibling-hub": ["d.x>d.Big", "d.sub.y>d.Big", "d.mute>d.UnmuteAction"],
    "both-ways": ["e.x>f.Y", "e.y>f.Y", "f.x>e.Y"],
    "deliberate": ["g.x>vampire.X", "h.x>i.X"],
    "name-prefix": ["j.maximize>j.MaximizeWindowAction", "vampire.revive>vampire.VampireRevive"],
    "other": ["hub.x>a.Y", "k.x>"],
}
RIGHT, WRONG = ("a.x", "a.XAction", 0.2), ("a.x", "b.Y", 0.2)


def test_each_misroute_has_one_pattern(workspace):
    rows = [phrase(each, *each.split(">"), 0.1) for own in MISROUTES.values() for each in own]
    lopsided = [phrase(f"a.x>hub.All {n}", "a.x", "hub.All", 0.1) for n in range(4)]
    load(workspace, [probe_run(*rows, *lopsided, phrase("fine", *RIGHT))])
    plan = replace(workspace.plan, deliberate_pairs=(("i", "h"),))
    result = analyze_probes(newest_probe_run(workspace.store), Rule(), plan)
    assert {
        pattern.kind: {text.split()[0] for group in pattern.groups for text in group.phrases}
        for pattern in result.patterns
    } == {kind: set(own) for kind, own in MISROUTES.items()}
    assert sum(each.misroutes for each in result.patterns) == result.counts.misroute


def test_the_language_model_is_set_beside_the_ranker(api, cli):
    ranked = [phrase(text, *WRONG) for text in ("both", "ranker", "asks", "alone")]
    ranked += [phrase("model", *RIGHT), phrase("neither", "a.x", "a.x", 0.01)]
    outcomes = {"both": "MISROUTE", "ranker": "CLEAN", "asks": "CLARIFY", "model": "MISROUTE"}
    rows = [
        translated(text, "a.x", "c.z", it) for text, it in (outcomes | {"neither": "CLEAN"}).items()
    ]
    unrelated = translation_run(translated("else", "a.x", "a.x", "CLEAN"), at=9)
    load(api.workspace, [probe_run(*ranked), translation_run(*rows), unrelated])
    result = cli("probes", "--json").json
    assert [it["translation"] and it["translation"]["comparison"] for it in result["phrases"]] == [
        *("confirmed", "rescued", "undecided", None, "new-failure", "both-right"),
    ]
    assert result == api.get("/v1/probes").json()
    shown = cli("probes").out
    assert all(f"{name}: 1 " in shown for name in ("Confirmed", "Rescued", "New failures"))
    assert "nothing to compare" in cli("probes", "--translation", "newest").out


def test_real_requests_of_another_run_stand_beside_synthetic_ones(workspace, cli):
    real = phrase("typed", *WRONG, phraseSources=[{"model": "real-request", "style": "confirmed"}])
    load(workspace, [probe_run(real), probe_run(phrase("made up", *RIGHT), at=1)])
    origins = cli("probes", "--json").json["byOrigin"]
    assert [(it["name"], it["misroute"], it["total"]) for it in origins] == [
        ("real", 1, 1),
        ("synthetic", 0, 1),
    ]


@pytest.mark.parametrize(
    ("after", "code", "said"),
    [
        ([phrase("one", *RIGHT), phrase("two", *RIGHT)], 0, "1 fixed and 0 broken"),
        ([phrase("one", *WRONG), phrase("two", *RIGHT)], 3, "1 broken"),
        ([phrase("one", *RIGHT, error="down"), phrase("two", *RIGHT)], 1, "from right to ERROR"),
        ([phrase("three", *RIGHT)], 1, "nothing to compare"),
    ],
)
def test_the_gate_passes_only_what_was_seen_whole(cli, tmp_path, after, code, said):
    before = saved(tmp_path, "a.json", probe_run(phrase("one", *RIGHT), phrase("two", *WRONG)))
    after = saved(tmp_path, "b.json", probe_run(*after))
    run = cli("probes", after, "--against", before, "--fail-on", "broken")
    assert (run.code, said in run.out + run.err) == (code, True)
    assert cli("probes", after, "--against", before).code == 0
    assert cli("probes", after, "--fail-on", "broken").code == 2
