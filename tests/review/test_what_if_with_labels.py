"""The suggestion, the corpus and the What-if page, on labels and on route records."""

import re
import runpy
import sys
from io import StringIO
from pathlib import Path
from types import SimpleNamespace

import pytest

from analytics.review.picks import Selection
from analytics.what_if.analysis import what_if
from tests.dashboard.reading import read
from tests.explore.shapes import tie
from tests.review.traffic import CANDIDATES, NEW, OLD, flip, label
from tests.support.events import T0
from tests.support.local import load

A, B, C = "mail.in.read", "mail.out.send", "greet"


def route(n, candidates=(A, B), text=None, rating=None, **fields):
    who = {"time": T0 + n, "requestId": n, "user": "u"}
    first = candidates[0] if isinstance(candidates[0], str) else candidates[0]["action"]
    picks = {"candidates": candidates, "chosen": first, "text": text or f"phrase {n}"}
    outcome = [who | {"type": "outcome", "rating": rating}] if rating else []
    return [who | {"type": "route"} | picks | fields, *outcome]


def routed(workspace, *routes):
    load(workspace, [record for each in routes for record in each])


def scored(**scores):
    return [{"action": action, "score": score} for action, score in scores.items()]


def replay(workspace, strategy, *order):
    return what_if(workspace, Selection(None, strategy, order))


def flipped(result):
    return {(each.first_match.schema_name, each.picked.schema_name) for each in result.flips}


def test_routes_are_replayed_by_the_highest_score_and_ties_go_to_the_earlier(workspace):
    routed(
        workspace,
        route(0, scored(a=0.1, b=0.3, c=0.3), point="llmSelect"),
        route(1, scored(d=0.5, e=0.5)),
        route(2, scored(f=-2, g=-1), firstMatch="incumbent"),
        route(3, ["h", "i"]),
    )
    result = replay(workspace, "score-rank", "c", "e")
    assert flipped(result) == {("a", "b"), ("incumbent", "g")}
    assert (result.divergence.of, result.not_replayable, result.warnings) == (3, 1, [])


def test_a_routes_agent_is_its_name_up_to_the_last_dot(workspace):
    routed(workspace, route(0, (A, B, C)), route(1, ("x.y", "z.y")))
    assert flipped(replay(workspace, "priority", "mail.out", C)) == {("mail.in", "mail.out")}
    assert flipped(replay(workspace, "priority", C)) == {("mail.in", C)}
    unlisted = replay(workspace, "priority", "mail")
    assert (unlisted.divergence.hits, unlisted.divergence.of) == (0, 2)


def test_a_wrong_action_blames_the_action_and_not_its_agent(workspace):
    routed(workspace, route(0, scored(**{"a.x": 0, "a.y": 1}), rating="wrong-action"))
    assert replay(workspace, "score-rank").effect.fixed == 1


def test_the_suggestion_believes_labels_before_ratings(workspace):
    routed(workspace, *(route(n, rating="up") for n in range(10)))
    assert replay(workspace, "priority").suggestion is None
    label(workspace, [f"phrase {n}" for n in range(8)], B)
    best = replay(workspace, "priority").suggestion
    assert (best.priority, best.effect.fixed, best.effect.broken) == (["mail.out"], 8, 2)
    assert best.held_out == 8 - 2


def test_an_order_that_fits_only_its_own_phrases_is_not_recommended(api, cli):
    routed(api.workspace, *(route(n, (A, f"agent{n % 3}.x"), f"phrase {n % 3}") for n in range(30)))
    for n in range(3):
        label(api.workspace, f"phrase {n}", f"agent{n}.x")
    best = api.get("/v1/what-if?strategy=priority").json()["suggestion"]
    assert (best["effect"]["fixed"], best["heldOut"]) == (30, 0)
    for said in (cli("what-if", "--strategy", "priority").out, read(api, "/what-if").text):
        assert "No order is recommended" in said
        assert "agent0,agent1" not in said.replace(" ", "")


def test_an_order_with_no_agent_is_said_in_words(api, cli):
    ranked = CANDIDATES[1], CANDIDATES[0]  # first-match takes the one with the worse rank
    load(api.workspace, [tie(n, *ranked, request=f"phrase {n}") for n in range(3)])
    label(api.workspace, [f"phrase {n}" for n in range(3)], OLD)
    for said in (cli("what-if", "--strategy", "score-rank").out, read(api, "/what-if").text):
        assert "so by the recorded order" in said


def test_the_corpus_puts_labels_first_and_confirms_nothing_on_thin_evidence(workspace, cli):
    routed(
        workspace,
        *(route(n, text="one down", rating="wrong-action" if n == 0 else None) for n in range(23)),
        route(23, text="One down!", chosen=B),
        *(route(n, text="one up", rating="up" if n == 30 else None) for n in range(30, 40)),
        *(route(n, text="three up", rating="up") for n in range(40, 43)),
        *(route(n, text="refused", rating="wrong-action") for n in range(50, 53)),
        *(route(60, text="labelled", rating="up"), route(61, text="depends")),
    )
    label(workspace, "labelled", B)
    label(workspace, "depends", "unclear")

    def corpus(*args):
        return [
            (phrase["text"], action["actionName"], phrase["sources"][0]["style"])
            for action in cli("corpus", *args).json["actions"]
            for phrase in action["phrases"]
        ]

    assert corpus() == [
        ("labelled", "send", "confirmed"),
        ("three up", "read", "confirmed"),
        ("one down", "read", "unconfirmed"),
        ("one up", "read", "unconfirmed"),
    ]
    assert corpus("--limit", 1) == corpus()[:1]


def test_every_count_on_the_what_if_page_opens_exactly_what_it_counts(api):
    better = scored(**{A: 0.1, B: 0.9})
    ratings = ["up"] * 2 + ["wrong-action"] * 3 + [None] * 9
    routed(
        api.workspace,
        *(route(n, better, rating=rating) for n, rating in enumerate(ratings)),
        route(20, scored(x=0, y=1, z=0), rating="wrong-action", point="tools"),
        *(route(n, scored(x=1, y=0)) for n in range(30, 37)),
        *(route(n) for n in range(40, 49)),
    )
    load(api.workspace, [flip(100, "twice"), flip(101, "twice", request_id="r100")])
    load(api.workspace, [flip(102, "weighed", strategy="context-weight")])
    label(api.workspace, ["twice"], NEW)
    label(api.workspace, [f"phrase {n}" for n in range(4)], A)
    label(api.workspace, "phrase 5", "none")
    counts = {
        href: int(text.split()[0])
        for text, href in read(api, "/what-if").links
        if href.startswith("/picks")
    }
    assert len(counts) > 15
    for href, count in counts.items():
        assert api.get(f"/v1{href}").json()["total"] == count, href
    (href,) = (href for href in counts if href.endswith("=not-replayable"))
    assert "9 events not replayable" in read(api, href).text


def test_the_order_shown_is_the_order_replayed(api):
    routed(api.workspace, route(0, (A, B, C)))
    page = read(api, "/what-if", strategy="priority", priority="greet,mail.out")
    moves = {
        own["aria-label"]: own["href"]
        for tag, own in page.elements
        if tag == "a" and "aria-label" in own
    }
    assert "priority=mail.out%2Cgreet#" in moves["Move mail.out up"]
    assert "priority=greet%2Cmail.out%2Cmail.in#" in moves["Rank mail.in"]
    assert "Move mail.in up" not in moves


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        (Selection("E2.1", "priority"), "E2.1 has no collisions yet"),
        (Selection(None, "priority", kind="fuzzy"), "no collisions at fuzzy"),
        (Selection(None, "priority", since=T0 + 1), "time range"),
        (Selection(None, "score-rank"), "lack the scores"),
    ],
)
def test_an_empty_what_if_gives_its_true_cause(workspace, selection, cause):
    assert "No collision has arrived" in replay(workspace, "priority").why_empty
    routed(workspace, route(0))
    assert cause in what_if(workspace, selection).why_empty


def test_the_manuals_regression_gate_stops_a_worse_router(cli, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "review.md").read_text("utf-8")
    (script := tmp_path / "replay.py").write_text(re.search("```python\n(.*?)```", manual, re.S)[1])
    rows = "".join(f"phrase {n},{A}\n" for n in range(10))
    (tmp_path / "labels.csv").write_text(f"text,action\n{rows}")
    assert cli("label", "--file", tmp_path / "labels.csv").code == 0
    routers = SimpleNamespace(released_router=lambda text: A, new_router=lambda text: B)
    monkeypatch.setitem(sys.modules, "my_routers", routers)
    monkeypatch.setattr(sys, "stdin", StringIO(cli("labels", "--json").out))
    runpy.run_path(str(script))
    (tmp_path / "routes.jsonl").write_text(capsys.readouterr().out)
    assert cli("import", tmp_path / "routes.jsonl").code == 0
    run = cli("flips", "--fail-on", "worse")
    assert (run.code, run.out.splitlines()[0]) == (3, "Worse: fixed 0 requests and broke 10.")
