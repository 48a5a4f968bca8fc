from collections import Counter
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.review.labels import Labels
from analytics.review.picks import Selection
from analytics.what_if.analysis import what_if
from analytics.what_if.cases import Case
from analytics.what_if.corpus import corpus_of
from analytics.what_if.flips import real_flips
from analytics.what_if.implicit_labels import ImplicitLabel
from analytics.what_if.ordering import MOST_AGENTS, best_order
from formats.typeagent.events import Candidate
from formats.typeagent.vocabulary import TYPEAGENT
from tests.explore.shapes import action, counted, name, tie
from tests.support.events import T0, envelope, logged, otel
from tests.support.local import load

PLAYERS = (counted("player.pause", rank=1), counted("local.pause", rank=2))


def replay(workspace, *selection, **more):
    return what_if(workspace, Selection(*selection, **more))


def feedback(at, rating, category=None, later=500):
    return envelope(
        "userFeedback", at + later, requestId=f"r{at}", rating=rating, category=category
    )


def flips(result):
    return [(name(each.first_match), name(each.picked), each.events) for each in result.flips]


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
    divergence = replay(workspace, "E1.2", "score-rank").divergence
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
    result = replay(workspace, "e1.2", "priority", ("desk",))
    assert flips(result) == [("a.x", "b.x", 2), ("a.x", "desk.desk-bar.x", 1)]
    samples = [(each.request_id, each.request) for each in result.flips[0].samples]
    assert samples == [("r2", "again"), ("r1", "pause")]
    assert [each.name for each in result.agents] == ["desk", "a", "c", "b"]
    assert replay(workspace, "E1.2", "priority", since=T0 + 2).divergence.of == 2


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
    result = replay(workspace, None, "priority", ("local",))
    assert (result.divergence.hits, result.divergence.of) == (2, 2)
    assert (result.not_replayable, result.context_weight) == (4, 1)


def test_it_warns_of_what_cannot_diverge_and_of_misspelt_agents(workspace):
    scored = [action("a.XAction", score=0.5), action("b.XAction", score=1e-9)]
    load(workspace, [tie(0, *scored, kind="llmSelect", tag="E1.3"), tie(1, *PLAYERS)])
    on_data = replay(workspace, "E1.3", "score-rank")
    assert (on_data.divergence.hits, on_data.divergence.of) == (0, 1)
    for result in (on_data, replay(workspace, "E2.2", "score-rank")):
        assert "cannot diverge" in result.warnings[0]
    never, misspelt = replay(workspace, "E1.2", "priority", ("Local",)).warnings
    assert "No replayed event diverges" in never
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


def test_feedback_and_clarify_picks_say_what_is_fixed_and_broken(spoken):
    result = replay(spoken, "E1.2", "priority", ("local",))
    assert dict(result.effect) == {"known": 4, "fixed": 2, "broken": 1, "unsure": 1}
    assert result.suggestion.priority == ["local"]
    assert result.suggestion.effect == result.effect


def test_no_order_is_suggested_without_a_gain(workspace):
    load(workspace, [logged(tie(0, *PLAYERS)), feedback(0, "up")])
    assert replay(workspace, "E1.2", "priority", ("local",)).suggestion is None


def test_real_flips_are_the_picks_that_diverged(spoken):
    assert flips(spoken.ask(real_flips, "E1.2")) == [("player.pause", "local.pause", 1)]


def test_the_corpus_expects_what_users_wanted_and_leaves_out_what_they_refused(spoken):
    corpus = spoken.ask(corpus_of, Selection(), Labels())
    found = [(name(a), p.text, p.sources[0].style) for a in corpus.actions for p in a.phrases]
    assert found == [
        ("local.pause", "hush", "unconfirmed"),
        ("player.pause", "stop", "unconfirmed"),
    ]


def rated_case(agents, wanted, requests):
    """Recorded ranks are alphabetical."""
    candidates = [Candidate(each, "x", priority_rank=ord(each)) for each in agents]
    evidence = Counter({("a phrase", ImplicitLabel((agents[wanted], "x"), True)): requests})
    return Case(TYPEAGENT, candidates, (agents[0], "x"), requests, evidence)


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

    order = best_order([rated_case(*each) for each in ratings])
    assert served(order) == max(map(served, permutations("abcde")))


def test_the_search_is_bounded_to_the_agents_most_spoken_of():
    cases = [rated_case([chr(100 + n), chr(200 + n)], 1, n + 1) for n in range(40)]
    assert set(best_order(cases)) == {chr(240 - n) for n in range(1, MOST_AGENTS // 2 + 1)}


def test_the_cli_and_the_api_give_the_same_json(api, cli):
    load(api.workspace, [tie(0, *PLAYERS, tag="team/a", request="\x1b[2J[bold]pause")])
    args = ("what-if", "team/a", "--strategy", "priority", "--priority", " local, player,")
    query = {"experiment": "team/a", "strategy": "priority", "priority": "local,player"}
    assert cli(*args, "--json").json == api.get("/v1/what-if", params=query).json()
    assert "\\x1b[2J[bold]pause" in cli(*args).out
    for command in ("flips", "pairs", "corpus", "surveys"):
        assert cli(command, "--json").json == api.get(f"/v1/{command}").json()
        assert cli(command).code == 0
    assert cli("what-if", "nope", "--strategy", "priority").code == 1
    assert cli("what-if", "E1.2", "--strategy", "user-clarify").code == 2
    assert api.get("/v1/what-if", params=query | {"experiment": "nope"}).status_code == 404
