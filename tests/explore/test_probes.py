import msgspec
import pytest

from analytics.typeagent.collisions.probes import Rule
from formats.typeagent.scans import ProbeRow
from tests.explore.shapes import phrase, probe_run, saved
from tests.support.local import load

BEFORE = probe_run(
    phrase("one", "a.play", "a.PlayAction", 0.2, verdict="MISROUTE"),
    phrase("two", "a.play", "a.PlayAction", 0.03),
    phrase("three", "a.stop", "b.GreedyAction", 0.01),
    phrase("four", "a.play", "b.GreedyAction", 0.1),
    phrase("five", "a.stop", None, None, error="timed out"),
)
AFTER = probe_run(
    phrase("one", "a.play", "b.GreedyAction", 0.2),
    phrase("two", "a.play", "a.PlayAction", 0.03),
    phrase("three", "a.stop", "a.StopAction", 0.01),
    phrase("four", "a.play", "a.PlayAction", 0.1),
    at=1,
)


@pytest.mark.parametrize(
    ("top", "lead", "strict", "lenient"),
    [
        ("a.PlayAction", 0.05, "CLEAN", "CLEAN"),
        ("a.PLAY", 0.0499, "TIGHT", "TIGHT"),
        ("a.play", None, "TIGHT", "TIGHT"),
        ("b.PlayAction", 0.5, "MISROUTE", "MISROUTE"),
        ("a.PlayMusicAction", 0.5, "MISROUTE", "CLEAN"),
        ("a.Pl", 0.01, "MISROUTE", "TIGHT"),
        (None, None, "MISROUTE", "MISROUTE"),
    ],
)
def test_verdicts(top, lead, strict, lenient):
    row = msgspec.convert(phrase("x", "a.play", top, lead), ProbeRow)
    assert (Rule().verdict(row), Rule(lenient=True).verdict(row)) == (strict, lenient)


def test_a_run_is_recomputed_from_its_rows(cli, tmp_path):
    path = saved(tmp_path, "run.json", BEFORE)
    result = cli("probes", path, "--json").json
    counts = result["counts"]
    assert [counts[each] for each in ("clean", "tight", "misroute", "error")] == [1, 1, 2, 1]
    assert counts["misrouteRate"]["of"] == 4
    assert [(each["name"], each["total"]) for each in result["byAction"]] == [
        ("a.play", 3),
        ("a.stop", 2),
    ]
    (greedy,) = result["absorbers"]
    assert (greedy["action"]["actionName"], greedy["samples"]) == (
        "GreedyAction",
        ["three", "four"],
    )
    sweep = {s["delta"]: (s["flagged"]["hits"], s["caught"]["hits"]) for s in result["sweep"]}
    assert [sweep[delta] for delta in (0.01, 0.02, 0.05, 0.15)] == [(0, 0), (1, 1), (2, 1), (3, 2)]
    assert cli("probes", path, "--delta", "0.02", "--json").json["counts"]["clean"] == 2
    assert cli("probes", path, "--delta", "nan").code == 2
    assert "b.GreedyAction" in cli("probes", path).out


def test_two_runs_are_compared_on_the_phrases_that_they_share(api, cli):
    assert api.get("/v1/probes").status_code == 404
    load(api.workspace, [AFTER])
    assert api.get("/v1/probes/comparison").status_code == 400
    load(api.workspace, [BEFORE])
    result = cli("probes", "--against", "previous", "--json").json
    assert (result["fixed"], result["broken"], result["before"]["unshared"]) == (2, 1, 1)
    assert [each["phraseText"] for each in result["changes"]] == ["one", "three", "four"]
    assert result == api.get("/v1/probes/comparison").json()
    assert "2 fixed and 1 broken" in cli("probes", "--against", "previous").out
    older = result["before"]["run"]["id"][:6]
    assert cli("probes", older, "--json").json == api.get(f"/v1/probes?run={older}").json()
