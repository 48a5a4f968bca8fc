"""Stored routes as sides: an experiment's own picks, shadows, two experiments, imported files."""

from pathlib import Path

import pytest

from formats.times import DAY_MS
from tests.compare.sides import write_csv
from tests.dashboard.reading import read
from tests.review.traffic import CANDIDATES, NEW, OLD, THIRD, compared, flip, gain, label
from tests.support.events import T0, jsonl, logged, otel
from tests.support.local import load

EXAMPLES = Path(__file__).parents[2] / "examples"


def route(n, chosen=NEW, **fields):
    who = {"type": "route", "time": T0 + n, "requestId": n, "user": f"u{n % 5}"}
    record = who | {"experiment": "new", "text": f"phrase {n}", "chosen": chosen} | fields
    return {key: value for key, value in record.items() if value is not None}


def first(run):
    return run.json["comparisons"][0]


def test_typeagents_request_counts_once_by_its_last_pick_and_under_its_looser_names(workspace):
    old = CANDIDATES[0]
    events = [
        *(flip(0, "Fix me!"), flip(1, "  fix   ME"), flip(2, "break me")),
        *(flip(3, "third"), flip(4, "none"), flip(5, "unclear"), flip(6, "waiting")),
        flip(7, None),
        flip(8, "same", chosen=old),
        *(flip(9, "fix me"), flip(10, "fix me", chosen=old, request_id="r9")),
        flip(11, "fix me", strategy="context-weight"),
        flip(12, "fix me", chosen=None),
    ]
    load(workspace, [*events, otel(logged(flip(13, "lost")))])
    meant = {"fix me": "LOCAL.PauseAction", "break me": OLD, "third": THIRD, "same": OLD}
    for text, action in (meant | {"none": "none", "unclear": "Unclear"}).items():
        label(workspace, text, action)
    found = gain(workspace, "E2.1")
    assert dict(found.phrases) == {"differing": 6, "labelled": 5, "fixed": 1, "broken": 1}
    requests = {"compared": 10, "differing": 8, "unlabelled": 2, "fixed": 2, "broken": 1}
    assert dict(found.requests) == requests
    assert "colliding requests" in found.sentence


def test_a_routers_names_are_exact(workspace):
    load(workspace, [route(0, "a.getAction", firstMatch="a.get")])
    label(workspace, "phrase 0", "A.GET")
    assert gain(workspace).requests.broken == 1


def test_a_route_without_a_pick_did_nothing(workspace):
    load(workspace, [route(0, None, candidates=[OLD]), route(1, firstMatch="nothing")])
    label(workspace, ["phrase 0", "phrase 1"], "nothing")
    assert (gain(workspace).requests.fixed, gain(workspace).requests.broken) == (1, 1)


def test_a_canary_is_never_compared_with_itself(workspace, cli):
    load(workspace, [route(n, candidates=[NEW, OLD]) for n in range(50)])
    run = cli("compare", "new", "--fail-on", "worse")
    assert (run.code, "there is nothing to compare" in run.out) == (1, True)
    assert "Log that as `firstMatch`" in run.out


def test_none_rejects_the_candidates_that_had_been_recorded(workspace):
    load(workspace, [route(0, candidates=[OLD, NEW])])
    label(workspace, "phrase 0", "none")
    assert gain(workspace).requests.unlabelled == 0
    load(workspace, [route(-1, THIRD, text="phrase 0", candidates=[OLD, THIRD])])
    assert gain(workspace).requests.unlabelled == 1
    assert label(workspace, "phrase 0", "none").accepted == 1
    assert gain(workspace).requests.unlabelled == 0


def test_people_who_never_send_text_are_left_out_and_named(workspace):
    routes = [
        route(n, firstMatch=OLD, text=None if n % 5 == 0 or n == 1 else "hi") for n in range(20)
    ]
    load(workspace, routes)
    found = compared(workspace)
    assert (found.gain.requests.compared, found.gain.unreviewable) == (16, 1)
    assert found.notes == ["Left out: 4 requests of people who never send text (u0)."]


@pytest.mark.parametrize("served_in", ["control", "new"])
def test_a_shadow_is_held_against_what_was_served(workspace, cli, served_in):
    def both(n, shadowed=True):
        # The ids start again, and the first shadows are logged after midnight.
        same = {"requestId": n % 10, "time": T0 // DAY_MS * DAY_MS - 1 + n * 60_000}
        yield route(n, OLD, experiment=served_in, elapsedMs=9, **same)
        if shadowed:
            pick = NEW if n < 20 else OLD
            later = same | {"time": same["time"] + 5, "candidates": [pick], "elapsedMs": 2}
            yield route(n, pick, shadow=True, **later)

    before = [record for n in range(-50, 0) for record in both(n, False)]
    load(workspace, [*before, *(record for n in range(100) for record in both(n))])
    label(workspace, [f"phrase {n}" for n in range(20)], NEW)
    found = compared(workspace, "new")
    assert (found.old, found.gain.verdict, found.notes) == ("what was served", "better", [])
    assert (found.gain.requests.compared, found.gain.requests.fixed) == (100, 20)
    assert (found.expenses[0].old, found.expenses[0].new) == (9, 2)

    load(workspace, [record for n in range(100, 130) for record in both(n, False)])
    gate = ("compare", "new", "--fail-on", "worse")
    assert (cli(*gate).code, cli(*gate, "--sampled").code) == (3, 0)
    assert "Left out: 30 requests that new lacks." in cli(*gate).out


def test_live_experiments_are_compared_on_the_requests_that_both_have(workspace, cli):
    old = [route(n, OLD, experiment="old") for n in range(40)]
    load(workspace, [*old, *(route(n) for n in range(10, 45))])
    label(workspace, [f"phrase {n}" for n in range(40)], NEW)
    found = first(cli("compare", "old", "new", "--json"))
    assert (found["gain"]["requests"]["fixed"], found["gain"]["obstacles"]) == (30, ["lacking"])
    assert (found["leftOut"]["onlyOld"], found["leftOut"]["onlyNew"]) == (10, 5)
    assert cli("compare", "old", "new", "--fail-on", "undecided", "--sampled").code == 0


def test_files_of_routes_are_sides_too(cli, tmp_path, home):
    old = [route(n, OLD) for n in range(12)]
    outcome = {"type": "outcome", "time": T0, "requestId": 0, "success": True}
    (tmp_path / "old.jsonl").write_bytes(jsonl([outcome, *old, old[0]]))
    (new := tmp_path / "new.jsonl").write_bytes(
        jsonl([route(n, firstMatch=OLD) for n in range(11)])
    )
    counts = [
        first(cli("compare", *sides, "--json"))["gain"]["requests"]["differing"]
        for sides in ([tmp_path / "old.jsonl", new], [new])
    ]
    assert (counts, home.exists()) == ([12, 11], False)
    new.write_bytes(new.read_bytes() + b'{"type": "route", "ti')
    assert "new.jsonl:12: " in cli("compare", tmp_path / "old.jsonl", new).err

    new.write_bytes(jsonl([route(n) for n in range(11)]))
    for name in ("old", "new"):
        cli("import", tmp_path / f"{name}.jsonl", "--experiment", f"{name} run")
    assert first(cli("compare", "old run", "new run", "--json"))["lacking"] == 1


def test_imported_files_give_the_same_result_on_every_channel(api, cli, tmp_path):
    paths = [EXAMPLES / "old.csv", tmp_path / "new.csv"]
    paths[1].write_text("".join((EXAMPLES / "new.csv").read_text().splitlines(True)[:-1]))
    labels = ("--labels", EXAMPLES / "labels.csv")
    of_files = first(cli("compare", *paths, *labels, "--json"))
    for path in paths * 2:
        assert cli("import", path, "--experiment", path.stem).code == 0
    assert "already holds other picks" in cli("import", paths[0], "--experiment", "new").err
    assert first(cli("compare", "old", "new", *labels, "--json"))["gain"] == of_files["gain"]

    cli("label", "--file", EXAMPLES / "labels.csv")
    api.workspace.refresh()
    stored = cli("compare", "old", "new", "--json").json
    assert stored == api.get("/v1/compare?experiment=old&new=new").json()
    assert stored == api.get("/v1/compare").json()
    assert stored["comparisons"][0]["accuracy"] == of_files["accuracy"]

    page = read(api, "/compare")
    assert of_files["gain"]["sentence"] in page.text
    counts = {href: int(text) for text, href in page.links if text.isdigit()}
    assert len(counts) == 3
    for href, count in counts.items():
        assert api.get(f"/v1{href}").json()["total"] == count
    lost = read(api, page.link("report_lost_card"))
    assert "7 requests" in lost.text
    assert "Labelled report_lost_card" in read(api, lost.link("“I lost my card”")).text


def test_an_import_keeps_rows_that_share_an_id_and_their_labels(cli, tmp_path):
    for name, picks in (("old", "aaa"), ("new", "abb")):
        cells = zip((1, 1, 1), ("x", "x", "y"), picks, "bbb", strict=True)
        file = write_csv(tmp_path / f"{name}.csv", "id,text,pick,label", cells)
        assert cli("import", file, "--experiment", name, "--json").json["accepted"] == 3
    assert first(cli("compare", "old", "new", "--json"))["gain"]["requests"]["fixed"] == 2
    listed = cli("compare", "old", "new", "--csv").out.splitlines()[1:]
    assert sorted(listed) == ["x,a,b,b,fixed", "y,a,b,b,fixed"]


def test_without_a_name_each_experiment_is_judged_by_itself(workspace, cli):
    good = [route(n, firstMatch=OLD) for n in range(60)]
    load(workspace, [*good, *(route(n, firstMatch=OLD, experiment="bad") for n in range(60, 72))])
    label(workspace, [f"phrase {n}" for n in range(60)], NEW)
    assert cli("review", "--json").json["remaining"] == 12
    label(workspace, [f"phrase {n}" for n in range(60, 72)], OLD)
    run = cli("compare", "--json", "--fail-on", "worse")
    verdicts = [(one["new"], one["gain"]["verdict"]) for one in run.json["comparisons"]]
    assert (run.code, verdicts) == (3, [("new", "better"), ("bad", "worse")])


def test_an_empty_install_says_what_to_do_first(api):
    for path in ("/compare", "/review"):
        assert "tiebreak import old.csv --experiment old" in read(api, path).text
