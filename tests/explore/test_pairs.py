from collections import Counter
from itertools import combinations

import pytest
from msgspec.structs import replace

from analytics.figures import pairs as candidates
from analytics.typeagent.collisions import pairs
from analytics.typeagent.collisions.pairs import list_pairs
from analytics.typeagent.collisions.scans import tier_list
from analytics.typeagent.collisions.stored import baseline_scan
from formats.errors import NotFound, TooLarge
from formats.limits import MOST_PAIRED
from formats.times import to_ms
from tests.explore.shapes import name, phrase, probe_run, saved, scan, tie
from tests.support.events import T0, collision, envelope
from tests.support.local import load


def pairs_of(workspace, **filters):
    return workspace.ask(list_pairs, baseline_scan(workspace.store), **filters)


def statuses(result):
    return {f"{each.schema_a}|{each.schema_b}": each.status for each in result.pairs}


def test_runtime_pairs_are_told_apart_by_what_the_scan_knows(workspace):
    events = [tie(0, "b.x", "a.x", "b.y", "b.y"), tie(1, "a.x", "c.x"), tie(2, "new.x", "skip.x")]
    load(workspace, [*events, scan({"b|a": "go", "b|c": "stop"}, skipped=["skip"])])
    result = pairs_of(workspace)
    assert statuses(result) == {
        "a|b": "both",
        "a|c": "runtime-only",
        "new|skip": "not-scanned",
        "b|c": "static-only",
    }
    assert (result.runtime, result.in_baseline) == (3, 1)
    assert [each.events for each in result.pairs] == [1, 1, 1, 0]
    why = {"new": "not in the scan", "skip": "skipped (compile-error)"}
    assert result.pairs[2].not_scanned == why


def test_action_pairs_are_within_and_across_agents(workspace):
    load(workspace, [tie(0, "a.x", "a.y", "a.x"), tie(1, "a.x", "a.sub.x"), tie(2, "b.x", "a.x")])
    result = pairs_of(workspace)
    assert {(name(each.a), name(each.b)): each.same_agent for each in result.action_pairs} == {
        ("a.x", "a.y"): True,
        ("a.x", "a.sub.x"): True,
        ("a.x", "b.x"): False,
    }
    assert statuses(result) == {"a|a.sub": "not-scanned", "a|b": "not-scanned"}


def test_a_pair_is_new_only_in_the_window_in_which_it_first_appears(workspace):
    old, gone = [tie(0, "a.x", "b.x"), tie(10, "a.y", "b.y")], tie(1, "a.x", "gone.x")
    late = [tie(11, "a.x", "c.x", kind="llmSelect"), tie(20, "a.x", "d.x")]
    load(workspace, [*old, gone, *late])
    week = pairs_of(workspace, since=T0 + 10, until=T0 + 20).pairs
    found = [(each.schema_b, each.events, each.new, to_ms(each.first_seen) - T0) for each in week]
    assert found == [("b", 1, False, 0), ("c", 1, True, 11)]
    assert pairs_of(workspace, kind="llmSelect").runtime == 1


def test_a_scans_file_names_stand_for_a_schema_only_where_that_is_clear(workspace):
    subs = ("desk.desk-taskbar", "desk.desk-display", "desk.desk-twin", "code.code-twin")
    found = scan({"a|taskbar": "x", "a|display": "y", "a|twin": "z"})
    load(workspace, [found, *(tie(at, "a.x", f"{sub}.x") for at, sub in enumerate(subs))])
    seen = statuses(pairs_of(workspace))
    assert [seen[f"a|{sub}"] for sub in subs] == ["both", *["not-scanned"] * 3]


def test_an_endless_list_of_candidates_gives_a_bounded_number_of_pairs(workspace):
    load(workspace, [tie(0, *(f"s{n}.x" for n in range(1000)))])
    assert pairs_of(workspace).runtime == MOST_PAIRED * (MOST_PAIRED - 1) // 2


def test_pairs_past_those_listed_are_still_counted_up_to_a_limit(workspace, monkeypatch):
    monkeypatch.setattr(pairs, "LISTED_PAIRS", 2)
    load(workspace, [tie(0, "a.x", "b.x", "c.x", "d.x"), tie(1, "b.x", "d.x"), scan({"c|d": "go"})])
    result = pairs_of(workspace, since=T0)
    assert list(statuses(result)) == ["b|d", "a|b", "c|d"]
    assert (result.runtime, result.runtime_actions, result.new, result.in_baseline) == (6, 6, 6, 1)

    monkeypatch.setattr(candidates, "MOST_PAIRS", 5)
    with pytest.raises(TooLarge, match="distinct pairs"):
        pairs_of(workspace)


def test_the_scan_is_ordered_by_harm_and_names_its_rules(workspace, cli):
    others = ("unseen", "probed", "busy", "labelled", "rated", "vampire")
    static = scan({f"a|{schema}": "is x" + " x" * n for n, schema in enumerate(others)})
    static["collisions"]["a|rated"] |= {"ruleIndexA": 0, "rulePatternA": "play $(track)"}
    collided = ("busy", "busy", "busy", "labelled", "rated", "rated", "vampire")
    events = [tie(n, "a.x", f"{own}.x", request=own) for n, own in enumerate(collided)]
    blame = {"rating": "down", "category": "wrong-agent"}
    ratings = [envelope("userFeedback", 99, requestId=f"r{n}", **blame) for n in (4, 5, 6)]
    load(workspace, [*events, *ratings, static])
    load(workspace, [probe_run(phrase("go", "probed.x", "a.x", 0.1))])
    cli("label", "labelled", "labelled.x")
    cli("label", "busy", "a.x")

    listed = cli("pairs", "--json").json["tierList"]
    assert [(one["schemaB"], one["broken"], one["events"]) for one in listed] == [
        *(("rated", 2, 2), ("labelled", 1, 1), ("busy", 0, 3)),
        *(("probed", 0, 0), ("unseen", 0, 0), ("vampire", 1, 1)),
    ]
    first, _, rest = cli("pairs").out.partition("The rest of the scan")
    assert "rule 0 play $(track) \u2192 a" in first
    assert ("probed" in rest, "unseen" in rest) == (False, True)


def test_tiers(workspace):
    witnesses = {"a|b": "a b c", "a|c": "lengthy", "a|d": "<X>", "a|vampire": "<X>", "a|e": "x y"}
    load(workspace, [scan(witnesses)])
    plan = replace(workspace.plan, deliberate_pairs=(("e", "a"),))
    found = [(each.schema_b, each.tier) for each in tier_list(baseline_scan(workspace.store), plan)]
    assert found == [("c", 1), ("b", 1), ("d", 2), ("vampire", 3), ("e", 3)]


def test_the_gate_trips_only_on_more_tier_1_pairs(api, cli, tmp_path):
    old = saved(tmp_path, "old.json", scan({"a|b": "x"}))
    same = saved(tmp_path, "same.json", scan({"a|c": "x", "a|d": "<X>", "a|vampire": "x"}, at=1))
    worse = saved(tmp_path, "worse.json", scan({"a|b": "x", "a|c": "x"}, at=2))
    assert "no static scan is stored" in cli("pairs", "--gate", worse).err
    assert cli("pairs", "--gate", worse, "--baseline", old).code == 3
    cli("import", old)
    assert [cli("pairs", "--gate", each).code for each in (old, same, worse)] == [0, 0, 3]
    assert cli("pairs", "--gate", same, "--json").json["noLongerScanned"] == ["b"]
    cli("import", worse)  # it is now the newest, and must not pass by meeting itself
    run = cli("pairs", "--gate", worse, "--json")
    assert (run.code, [each["schemaB"] for each in run.json["added"]]) == (3, ["c"])
    assert run.json == api.get("/v1/pairs/gate").json()
    assert api.get("/v1/pairs/gate", params={"scan": str(worse)}).status_code == 404


def test_the_gate_refuses_a_file_that_it_cannot_wholly_read(cli, tmp_path):
    broken = scan({"a|b": "x", "a|c": "x"})
    del broken["collisions"]["a|c"]["schemaB"]
    for document, cause in ((broken, "schemaB is missing"), (tie(0, "a.x"), "not one static scan")):
        run = cli("pairs", "--gate", saved(tmp_path, "new.json", document))
        assert run.code == 1
        assert cause in run.err


def test_a_mistyped_point_is_refused_but_a_quiet_or_a_new_one_is_not(workspace):
    load(workspace, [collision(kind="embedding")])
    assert pairs_of(workspace, kind="embedding").runtime == 1
    assert pairs_of(workspace, kind="llmSelect").runtime == 0
    with pytest.raises(NotFound, match=r"'grammarmatch'.*grammarMatch"):
        pairs_of(workspace, kind="grammarmatch")


def test_lost_schemas_do_not_pay_for_new_pairs(cli, tmp_path):
    old = saved(tmp_path, "old.json", scan({"a|gone": "x", "b|gone": "x"}))
    worse, same = scan({"a|b": "x"}), scan({}, schemas=["a", "b"])
    run = cli("pairs", "--gate", saved(tmp_path, "new.json", worse), "--baseline", old)
    assert run.code == 3
    assert "tripped on the 2 schemas that both scanned: 1 tier-1 pairs, against 0" in run.out
    run = cli("pairs", "--gate", saved(tmp_path, "new.json", same), "--baseline", old, "--json")
    assert (run.code, run.json["removed"]) == (0, [])
    assert "1 schema no longer scanned, so not checked: gone" in run.err
    run = cli("pairs", "--gate", saved(tmp_path, "new.json", scan({})), "--baseline", old)
    assert (run.code, "nothing to compare" in run.err) == (1, True)


def test_a_scan_can_miss_only_a_grammar_pair(workspace):
    events = [tie(0, "a.x", "b.x", kind="llmSelect"), tie(1, "a.x", "c.x")]
    load(workspace, [*events, tie(2, "a.x", "c.x", kind="static"), scan({}, schemas="abc")])
    assert statuses(pairs_of(workspace)) == {"a|b": "not-applicable", "a|c": "runtime-only"}
    assert pairs_of(workspace, kind="static").runtime_only == 0


def test_many_long_lists_are_tallied_in_chunks_without_loss(workspace):
    lists = [[f"s{(start + n) % 120}.x" for n in range(90)] for start in range(60)]
    load(workspace, [tie(at, *each) for at, each in enumerate(lists)])
    expected = Counter(pair for each in lists for pair in combinations(sorted(each), 2))
    found = pairs_of(workspace).action_pairs
    assert {(name(each.a), name(each.b)): each.events for each in found} == expected
