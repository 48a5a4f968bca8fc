"""Strategies replayed on recorded candidates, the suggested order, and the corpus."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.compare.ordering import MOST_AGENTS, Tie, best_order
from tests.dashboard.reading import read
from tests.explore.shapes import action, counted, tie
from tests.review.traffic import CANDIDATES, OLD, compared, label
from tests.support.events import T0, envelope, logged, otel
from tests.support.local import load

PLAYERS = (counted("player.pause", rank=1), counted("local.pause", rank=2))
A, B, C = "mail.in.read", "mail.out.send", "greet"


def route(n, candidates=(A, B), text=None, rating=None, **fields):
    who = {"time": T0 + n, "requestId": n, "user": "u"}
    first = candidates[0] if isinstance(candidates[0], str) else candidates[0]["action"]
    picks = {"candidates": candidates, "chosen": first, "text": text or f"phrase {n}"}
    outcome = [who | {"type": "outcome", "rating": rating}] if rating else []
    return [who | {"type": "route"} | picks | fields, *outcome]


def routed(workspace, *routes):
    load(workspace, [record for records in routes for record in records])


def scored(**scores):
    return [{"action": name, "score": score} for name, score in scores.items()]


def moves(result):
    return {(move.old, move.new): move.requests for move in result.moves}


def feedback(at, rating, category=None, later=500):
    return envelope(
        "userFeedback", at + later, requestId=f"r{at}", rating=rating, category=category
    )


@pytest.mark.parametrize(
    ("second", "wins"),
    [
        ({"matched": 3, "required": 0, "wild": 9, "rank": 9}, True),
        ({"matched": 2, "required": 2, "wild": 9, "rank": 9}, True),
        ({"matched": 2, "required": 1, "wild": 4, "rank": 9}, True),
        ({"matched": 2, "required": 1, "wild": 5, "rank": 2}, True),
        ({"matched": 2, "required": 1, "wild": 5, "rank": 3}, False),
        ({"matched": 1, "required": 9, "wild": 0, "rank": 0}, False),
    ],
)
def test_score_rank_reads_the_counters_in_order(workspace, second, wins):
    load(workspace, [tie(0, counted("a.x", 2, 1, 5, 3), counted("b.x", **second))])
    divergence = compared(workspace, "E1.2", "score-rank").divergence
    assert (divergence.hits, divergence.of) == (wins, 1)


def test_priority_takes_listed_agents_first_and_the_others_by_rank(workspace):
    load(
        workspace,
        [
            tie(0, counted("a.x", rank=0), counted("desk.desk-bar.x", rank=5), counted("desk.y")),
            tie(1, counted("a.x", rank=3), counted("b.x", rank=2)),
            tie(2, counted("a.x", rank=3), counted("b.x", rank=2), request="again"),
            tie(3, counted("a.x", rank=1), counted("c.x", rank=1)),
        ],
    )
    result = compared(workspace, "e1.2", "priority", ("desk",))
    assert moves(result) == {("a.x", "b.x"): 2, ("a.x", "desk.desk-bar.x"): 1}
    assert compared(workspace, "E1.2", "priority", since=T0 + 2).divergence.of == 2


def test_every_event_is_replayed_or_counted_as_left_out(workspace):
    load(
        workspace,
        [
            tie(0, *PLAYERS),
            tie(1, *PLAYERS, firstMatchCandidate=None, chosen=None),
            tie(2, *PLAYERS, strategy="context-weight"),
            tie(3, "a.x", "b.x"),
            tie(4, *PLAYERS, kind="static"),
            tie(5, *PLAYERS, candidates=[]),
            otel(logged(tie(6, *PLAYERS))),
        ],
    )
    result = compared(workspace, None, "priority", ("local",))
    assert (result.divergence.hits, result.divergence.of) == (2, 2)
    assert (result.left_out.no_new_pick, result.left_out.no_old_pick) == (2, 1)


def test_it_warns_of_what_cannot_diverge_and_of_misspelt_agents(workspace):
    scored = [action("a.XAction", score=0.5), action("b.XAction", score=1e-9)]
    load(workspace, [tie(0, *scored, kind="llmSelect", tag="E1.3"), tie(1, *PLAYERS)])
    on_data = compared(workspace, "E1.3", "score-rank")
    assert (on_data.divergence.hits, on_data.divergence.of) == (0, 1)
    for result in (on_data, compared(workspace, "E2.2", "score-rank")):
        assert "cannot diverge" in result.notes[-1]
    misspelt = compared(workspace, "E1.2", "priority", ("Local",)).notes[-1]
    assert "Did you mean local?" in misspelt


@pytest.fixture
def spoken(workspace):
    clarify = {"strategy": "preference-clarify", "request": "hush"}
    events = [
        *(tie(at, *PLAYERS, request="stop") for at in (0, 1, 2, 3)),
        tie(4, *PLAYERS, counted("desk.mute", rank=3), request="quiet"),
        tie(5, *PLAYERS, chosen=None, **clarify),
        tie(6, *PLAYERS, chosen=PLAYERS[1], request_id="r5", **clarify),
    ]
    opinions = [
        feedback(0, "down", "wrong-agent"),
        feedback(1, "up"),
        feedback(2, "down", "bad-response"),
        *(feedback(3, "up"), feedback(3, None, later=9000)),
        feedback(4, "down", "wrong-agent"),
    ]
    load(workspace, [*map(logged, events), *opinions])
    return workspace


def test_without_labels_an_order_is_suggested_by_ratings_and_users_own_picks(spoken):
    assert compared(spoken, "E1.2", "priority", ("local",)).suggestion is None
    more = [tie(at, *PLAYERS, request=f"halt {at}") for at in range(10, 20)]
    load(
        spoken, [*map(logged, more), *(feedback(at, "down", "wrong-agent") for at in range(10, 20))]
    )
    best = compared(spoken, "E1.2", "score-rank").suggestion
    assert (best.priority, best.held_out, best.on_screen) == (["local"], 11, 0)


def test_routes_are_replayed_by_the_highest_score_and_ties_go_to_the_earlier(workspace):
    routed(
        workspace,
        route(0, scored(a=0.1, b=0.3, c=0.3), point="llmSelect"),
        route(1, scored(d=0.5, e=0.5)),
        route(2, scored(f=-2, g=-1), firstMatch="incumbent"),
        route(3, ["h", "i"]),
        route(4, ["alone"]),
    )
    result = compared(workspace, None, "score-rank")
    assert moves(result) == {("a", "b"): 1, ("incumbent", "g"): 1}
    assert (result.divergence.of, result.gain.requests.compared) == (3, 4)
    assert result.notes == [
        "Left out: 1 request on which score-rank on all experiments cannot be replayed."
    ]


def test_a_routes_agent_is_its_name_up_to_the_last_dot(workspace):
    routed(workspace, route(0, (A, B, C)), route(1, ("x.y", "z.y")))
    assert moves(compared(workspace, None, "priority", ("mail.out", C))) == {(A, B): 1}
    assert moves(compared(workspace, None, "priority", (C,))) == {(A, C): 1}
    unlisted = compared(workspace, None, "priority", ("mail",))
    assert (unlisted.divergence.hits, unlisted.divergence.of) == (0, 2)


def test_an_order_is_called_better_only_against_what_is_on_the_screen(workspace):
    routed(
        workspace, *(route(n, scored(**{A: 0.5, B: int(n < 8)}), rating="up") for n in range(10))
    )
    assert compared(workspace, None, "priority").suggestion is None
    label(workspace, [f"phrase {n}" for n in range(8)], B)
    best = compared(workspace, None, "priority").suggestion
    assert (best.priority, best.held_out, best.on_screen) == (["mail.out"], 8 - 2, 0)
    assert compared(workspace, None, "score-rank").suggestion is None  # it gains all 8


def test_no_order_is_suggested_beside_labels_that_the_search_cannot_see(workspace, cli, tmp_path):
    routed(workspace, *(route(n, (A, B)) for n in range(10)))
    label(workspace, [f"phrase {n}" for n in range(8)], B)
    (file := tmp_path / "labels.csv").write_text(f"text,label\nphrase 0,{A}\n")
    assert "A better order" in cli("compare", "--strategy", "priority").out
    assert "A better order" not in cli("compare", "--strategy", "priority", "--labels", file).out


def test_an_order_that_fits_only_its_own_phrases_is_not_suggested(workspace):
    routed(workspace, *(route(n, (A, f"agent{n % 3}.x"), f"phrase {n % 3}") for n in range(30)))
    for n in range(3):
        label(workspace, f"phrase {n}", f"agent{n}.x")
    assert compared(workspace, None, "priority").suggestion is None


def test_an_order_with_no_agent_is_said_in_words(api, cli):
    ranked = CANDIDATES[1], CANDIDATES[0]  # first-match takes the one with the worse rank
    load(api.workspace, [tie(n, *ranked, request=f"phrase {n}") for n in range(3)])
    label(api.workspace, [f"phrase {n}" for n in range(3)], OLD)
    page = read(api, "/compare", strategy="score-rank")
    for said in (cli("compare", "--strategy", "score-rank").out, page.text):
        assert "Priority by the recorded order gains 3 requests" in said
    assert "fixed 3 requests" in read(api, page.link("Try it")).text


def rated_tie(agents, wanted, requests):
    """Where no agent is listed, the alphabet decides."""
    found = Tie({agent: agent for agent in agents} | {None: min(agents)}, agents[0], requests)
    for agent in agents:
        found.leads["a phrase"][agent] = requests * ((agent == agents[wanted]) - (wanted == 0))
    return found


@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from("abcde"), min_size=2, max_size=3, unique=True),
            st.integers(-1, 1),
            st.integers(1, 5),
        ),
        max_size=8,
    )
)
def test_no_permutation_serves_more_users_than_the_best_order(ratings):
    def served(order):
        ranked = [*order, *"abcde"]
        return sum(n for agents, i, n in ratings if min(agents, key=ranked.index) == agents[i])

    order = best_order([rated_tie(*rating) for rating in ratings], {"a phrase"})
    assert served(order) == max(map(served, permutations("abcde")))


def test_the_search_is_bounded_to_the_agents_most_spoken_of():
    ties = [rated_tie([chr(100 + n), chr(200 + n)], 1, n + 1) for n in range(40)]
    assert set(best_order(ties, {"a phrase"})) == {
        chr(240 - n) for n in range(1, MOST_AGENTS // 2 + 1)
    }


def test_the_corpus_expects_what_users_wanted_and_leaves_out_what_they_refused(spoken, cli):
    assert corpus(cli) == [("hush", "local", "unconfirmed"), ("stop", "player", "unconfirmed")]


def corpus(cli, *args):
    return [
        (phrase["text"], expected["schemaName"], phrase["sources"][0]["style"])
        for expected in cli("corpus", "--json", *args).json["actions"]
        for phrase in expected["phrases"]
    ]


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
    assert corpus(cli) == [
        ("labelled", "mail.out", "confirmed"),
        ("three up", "mail.in", "confirmed"),
        ("one down", "mail.in", "unconfirmed"),
        ("one up", "mail.in", "unconfirmed"),
    ]
    assert corpus(cli, "--limit", 1) == corpus(cli)[:1]


def test_the_cli_and_the_api_give_the_same_json(api, cli):
    load(api.workspace, [tie(0, *PLAYERS, tag="team/a", request="\x1b[2J[bold]pause")])
    args = ("compare", "team/a", "--strategy", "priority", "--priority", " local, player,")
    query = {"experiment": "team/a", "strategy": "priority", "priority": "local,player"}
    assert cli(*args, "--json").json == api.get("/v1/compare", params=query).json()
    assert "\\x1b[2J[bold]pause" in cli(*args).out
    for command in ("compare", "pairs", "corpus", "scans"):
        assert cli(command, "--json").json == api.get(f"/v1/{command}").json()
        assert cli(command).code == 0
    assert cli("compare", "nope", "--strategy", "priority").code == 1
    assert cli("compare", "E1.2", "--strategy", "user-clarify").code == 2
    assert api.get("/v1/compare", params=query | {"experiment": "nope"}).status_code == 404
