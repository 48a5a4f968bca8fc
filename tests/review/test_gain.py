from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.review.gain import Split, Tally, fewest_to_prove, verdict_of
from analytics.review.labelling import withdraw_label
from analytics.review.labels import read_labels
from analytics.review.picks import Selection
from analytics.review.queue import claim_cases, review_queue
from analytics.stats.sequences import bernoulli_sequence
from analytics.what_if.listing import Behind, list_picks
from tests.review.traffic import CANDIDATES, NEW, OLD, THIRD, flip, flips, gain, label
from tests.support.local import load


def queued(workspace, *selection):
    return [each.text for each in review_queue(workspace, Selection(*selection)).cases]


def test_a_request_counts_once_by_its_last_pick(workspace):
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
    load(workspace, events)
    meant = {"fix me": "LOCAL.PauseAction", "break me": OLD, "third": THIRD, "same": OLD}
    for text, action in (meant | {"none": "none", "unclear": "Unclear"}).items():
        label(workspace, text, action)
    found = gain(workspace, "E2.1")
    assert dict(found.phrases) == {"differing": 6, "labelled": 5, "fixed": 1, "broken": 1}
    requests = {"compared": 10, "differing": 8, "unlabelled": 2, "fixed": 2, "broken": 1}
    assert dict(found.requests) == requests
    assert "1 request without text is unreviewable" in found.sentence
    labels = read_labels(workspace.store)
    for count, total in (requests | {"neither": 3}).items():
        assert workspace.ask(list_picks, Selection(), labels, Behind(count), 50).total == total


@pytest.mark.parametrize(("action", "verdict"), [(NEW, "better"), (OLD, "worse")])
def test_seven_phrases_from_the_start_of_the_queue_settle_it(workspace, action, verdict):
    load(workspace, flips(30))
    order = queued(workspace)
    label(workspace, order[:6], action)
    assert (gain(workspace).verdict, gain(workspace).needs) == ("undecided", "labels")
    label(workspace, order[6], action)
    assert gain(workspace).verdict == verdict
    assert review_queue(workspace, Selection()).can_stop
    withdraw_label(workspace.store, order[6], "ann")
    assert (gain(workspace).verdict, queued(workspace)) == ("undecided", order[6:])


def test_labels_from_elsewhere_in_the_queue_prove_nothing(workspace):
    load(workspace, flips(30))
    label(workspace, queued(workspace)[-12:], NEW)
    assert gain(workspace).verdict == "undecided"


def test_a_phrase_typed_daily_is_proven_by_its_votes_and_not_by_its_repeats(workspace):
    load(workspace, [flip(n, "pause") for n in range(50)])
    label(workspace, "pause", NEW)
    assert (gain(workspace).verdict, gain(workspace).needs) == ("undecided", "traffic")
    load(workspace, [flip(0, "pause", day) for day in range(1, 7)])
    assert gain(workspace).sentence == "Better: fixed 56 requests and broke 0."


def test_one_unlabelled_phrase_that_could_undo_the_lead_holds_it(workspace):
    load(workspace, [*flips(20), *(flip(100 + n, "common") for n in range(20))])
    label(workspace, queued(workspace)[1:], NEW)
    assert gain(workspace).verdict == "undecided"
    load(workspace, [flip(99, "phrase 0")])
    assert gain(workspace).verdict == "better"


def test_requests_without_text_count_against_the_votes(workspace):
    load(
        workspace,
        [flip(n, text, day) for day in range(7) for n, text in enumerate(["a", None, ""])],
    )
    label(workspace, "a", NEW)
    assert (gain(workspace).verdict, gain(workspace).needs) == ("undecided", "text")


def test_one_label_scores_a_strategy_that_nobody_ran(workspace):
    ran = {"chosen": CANDIDATES[0], "strategy": "first-match", "tag": "E1.2"}
    load(workspace, [flip(n, f"phrase {n}", **ran) for n in range(8)])
    assert queued(workspace, "E1.2") == []
    label(workspace, queued(workspace, "E1.2", "score-rank"), NEW)
    assert gain(workspace, "E1.2", "score-rank").verdict == "better"
    assert gain(workspace, "E1.2", "priority", ("local",)).verdict == "better"
    assert gain(workspace, "E1.2", "priority", ("desk",)).requests.fixed == 0


def test_the_queue_goes_by_share_then_day_then_hash(workspace):
    def by_hash(texts):
        return sorted(texts, key=lambda text: sha256(text.encode()).hexdigest())

    first, second = ([f"day {day} phrase {n}" for n in range(25)] for day in (0, 1))
    events = [flip(n, text, day) for day in (0, 1) for n, text in enumerate((first, second)[day])]
    repeats = ["twice"] * 2 + ["thrice"] * 3 + ["five times"] * 5
    load(workspace, [*events, *(flip(100 + n, text, 1) for n, text in enumerate(repeats))])
    expected = ["five times", "thrice", *by_hash(first), *by_hash([*second, "twice"])]
    assert queued(workspace) == expected


def test_the_queue_is_the_same_whichever_side_picked_what(workspace):
    new, old = CANDIDATES[1], CANDIDATES[0]
    mirrored = {"candidates": CANDIDATES[::-1], "firstMatchCandidate": new, "chosen": old}
    load(workspace, flips(30))
    load(workspace, [flip(100 + n, f"phrase {n}", tag="E2.3", **mirrored) for n in range(30)])
    label(workspace, queued(workspace)[:8], NEW)
    ours, theirs = (review_queue(workspace, Selection(each)) for each in ("E2.1", "E2.3"))
    assert ours == theirs
    assert {case.options.index(OLD) for case in ours.cases} == {0, 1, 2}


def test_two_reviewers_are_never_given_the_same_phrase(workspace, monkeypatch):
    load(workspace, flips(10))
    order = queued(workspace)

    def given_to(reviewer, limit=3, **more):
        cases = claim_cases(workspace, Selection(), reviewer, limit, **more).cases
        return [order.index(each.text) for each in cases]

    assert (given_to("a"), given_to("b"), given_to("a")) == ([0, 1, 2], [3, 4, 5], [0, 1, 2])
    assert given_to("a", holding=order[1:3], skipped=order[:1]) == [1, 2, 6]
    assert given_to("b", limit=0) == []
    assert given_to("c") == [0, 3, 4]
    monkeypatch.setattr("store.claims.now_ms", lambda: 2**60)
    assert given_to("d") == [0, 1, 2]


def is_proven(hits, of):
    return of > 0 and bernoulli_sequence(hits, of)[0] > 0.5


@pytest.mark.parametrize("of", [*range(1, 40), 100, 1001, 54321])
def test_the_threshold_is_that_of_the_confidence_sequence(of):
    fewest = fewest_to_prove(of)
    assert not is_proven(fewest - 1, of)
    assert fewest > of or is_proven(fewest, of)


@given(st.lists(st.sampled_from(b"++++-?="), min_size=5, max_size=60).map(bytes))
def test_skipping_along_the_queue_misses_no_proof(queue):
    starts = (queue[:end].replace(b"=", b"") for end in range(len(queue) + 1))
    expected = any(is_proven(start.count(b"+"), len(start)) for start in starts)
    tally = Tally(queue, Split(9, 0, 0), Split(0, 0, 0), 0, 0, 9, 9)
    assert (verdict_of(tally) == "better") == expected


def test_a_slow_queue_outlasts_new_events_but_not_a_forget(workspace, monkeypatch, cli):
    def remaining():
        workspace.refresh()
        return claim_cases(workspace, Selection(), "a", 1).remaining

    monkeypatch.setattr("analytics.review.recent.SLOW_SECONDS", 0)
    load(workspace, flips(3), "ada")
    assert remaining() == remaining() == 3
    load(workspace, [flip(9, "new", sessionId="other")], "bob")
    assert (remaining(), label(workspace, "new", NEW).unseen) == (3, 0)
    cli("forget", "ada")
    assert remaining() == 0
