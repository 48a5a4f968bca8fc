"""The sample, the size of a change, new traffic, harmed actions and the gate."""

import math
from datetime import date
from hashlib import sha256
from random import Random

import numpy as np
import pytest
from xxhash import xxh3_64_intdigest

from analytics.compare.outcomes import BROKEN, FIXED, WAITING
from analytics.compare.size import sample_of
from analytics.stats.betting import lower_bound
from formats.times import HOUR_MS
from tests.compare.sides import (
    NEW,
    OLD,
    THIRD,
    comparison,
    gain,
    labels,
    queue,
    result,
    review,
    rows,
    same,
)


def by_name(phrase):
    return NEW if phrase.startswith("good") else OLD


@pytest.mark.parametrize("counts", [(9, 0, 0), (30, 12, 7), (0, 40, 0), (3, 0, 50)])
def test_at_the_lower_bound_the_bettor_has_won_forty_times(counts):
    mean, outcomes = lower_bound(*counts), np.repeat([1, 0, -1], counts)
    stakes = np.linspace(0.05, 0.95, 19)
    wealths = [np.prod(1 + stake * ((outcomes + 1) / (mean + 1) - 1)) for stake in stakes]
    assert np.mean(wealths) == pytest.approx(40, rel=1e-5)


@pytest.mark.parametrize("labelled", [0, 5, 300, 20_000, 30_000])
def test_the_sample_is_the_start_with_the_narrowest_interval(labelled):
    random = Random(labelled)
    chances = [0.97] * labelled + [0.1] * (30_000 - labelled)
    outcomes = [random.choice([FIXED, BROKEN]) if random.random() < p else WAITING for p in chances]
    unlabelled = np.cumsum(np.array(outcomes) == WAITING)
    best = min(range(1, 30_001), key=lambda t: unlabelled[t - 1] / t + 3 / math.sqrt(t))
    assert sum(sample_of(np.array(outcomes, np.int8))) == best


def test_the_order_is_a_hash_of_the_phrase_user_and_day_that_never_changes():
    votes = rows("phrase", 50, user="ada", day=date(2026, 5, 11))
    phrases = [vote["phrase"] for vote in votes]
    expected = sorted(phrases, key=lambda p: xxh3_64_intdigest(f"{p}\nada\n2026-05-11\n0".encode()))
    assert queue(comparison(votes)) == queue(comparison(votes[::-1])) == expected


def test_a_users_repeats_in_a_day_are_one_vote_with_the_last_picks():
    repeats = [
        {"phrase": "again", "user": "ada", "day": 1, "time": n, "old": OLD} for n in range(30)
    ]
    differing = [repeat | {"new": NEW} for repeat in repeats]
    found = gain(comparison(differing, same(9)), labels(["again"], NEW))
    assert (found.requests.fixed, found.change.value, found.verdict) == (30, 0.1, "undecided")
    then_agrees = [*differing[:-1], repeats[-1] | {"new": OLD}]
    found = gain(comparison(then_agrees, same(9)), labels(["again"], NEW))
    assert (found.requests.fixed, found.change.value) == (29, 0)
    without_user = [repeat | {"user": None} for repeat in differing]
    assert gain(comparison(without_user, same(9)), labels(["again"], NEW)).verdict == "better"


def test_a_smoke_test_proves_nothing_of_the_rest():
    smoke, traffic = rows("good", 8), comparison(rows("good", 8), rows("bad", 1000), same(2000))
    before = gain(traffic, labels(smoke, NEW))
    assert (before.verdict, before.can_stop, before.needs) == ("undecided", False, "labels")
    after = gain(traffic, review(traffic, by_name, labels(smoke, NEW)))
    assert (after.verdict, after.phrases.labelled < 25) == ("worse", True)


def test_doing_nothing_is_a_pick():
    idle, shy = rows("idle", 40, OLD, ""), rows("shy", 600, OLD, "")
    found = gain(comparison(idle, shy, same(1000)), labels(shy, OLD, labels(idle, "nothing")))
    assert (found.verdict, found.requests.fixed, found.requests.broken) == ("worse", 40, 600)
    assert found.change.value == pytest.approx(-560 / 1640, abs=1e-6)


def test_names_are_compared_exactly_but_for_letter_case():
    cased, typed = rows("cased", 3, "A.Get", "a.get"), rows("typed", 2, "a.get", "a.GetAction")
    found = gain(comparison(cased, typed), labels(typed, "A.GETACTION"))
    assert (found.requests.differing, found.requests.fixed) == (2, 2)


def test_none_rejects_only_what_was_shown():
    shown = labels(["p 0"], "none", options=(OLD, NEW))
    unlabelled = [
        gain(comparison(rows("p", 1, new=new)), shown).requests.unlabelled
        for new in (NEW, THIRD, "")
    ]
    assert unlabelled == [0, 1, 1]
    named = labels(["p 0"], THIRD, shown, author="bob")
    assert gain(comparison(rows("p", 1, new=THIRD)), named).requests.fixed == 1
    disputed = result(comparison(rows("p", 1)), labels(["p 0"], NEW, shown, author="bob"))
    assert (disputed.disputed, disputed.gain.requests.unlabelled) == (1, 1)


def test_what_cannot_be_reviewed_counts_against_the_new_side():
    good = rows("good", 20, user="ada")
    for hidden in ({"phrase": None, "user": "ada"}, {"new": None}):
        found = gain(comparison(good, [row | hidden for row in rows("x", 60)]), labels(good, NEW))
        assert (found.verdict, found.unreviewable, found.needs) == ("undecided", 60, "text")
    silent = result(comparison(good, rows("x", 60, phrase=None, user="bob")), labels(good, NEW))
    assert (silent.gain.verdict, silent.gain.requests.compared) == ("better", 20)
    assert silent.notes == ["Left out: 60 requests of people who never send text (bob)."]


def test_no_worse_needs_a_look_at_the_first_phrases():
    traffic = comparison(rows("p", 30), same(10_000))
    assert gain(traffic).obstacles == ["unreviewed"]
    first = queue(traffic)
    assert gain(traffic, labels(first[:9], THIRD)).verdict == "undecided"
    seen = gain(traffic, labels(first[:10], "unclear"), at_least=-0.01)
    assert (seen.verdict, seen.obstacles, seen.can_stop) == ("no-worse", [], True)
    assert "10 requests were unclear" in seen.sentence
    assert not gain(traffic, labels(first[:10], "unclear")).can_stop


def test_each_new_side_widens_the_intervals():
    good = rows("good", 9)
    traffic, given = comparison(good, same(50)), labels(good, NEW)
    verdicts = [gain(traffic, given, new_sides=sides).verdict for sides in (1, 4)]
    assert verdicts[0] == "better" != verdicts[1]


def test_an_undecided_gain_says_what_would_help_and_is_about_right():
    def answer(phrase):
        return NEW if sha256(phrase.encode()).digest()[0] < 175 else OLD

    traffic = comparison(rows("p", 2000), same(4000))
    given = labels([], NEW)
    for phrase in queue(traffic)[:15]:
        given = labels([phrase], answer(phrase), given)
    assert gain(traffic, given).needs == "labels"
    few = rows("good", 4)
    found = gain(
        comparison(few, rows("bad", 1), same(20)), labels(["bad 0"], OLD, labels(few, NEW))
    )
    assert (found.needs, found.can_stop) == ("traffic", True)
    times = math.ceil((25 + found.about) / 25)
    good, bad = rows("good", 4 * times), rows("bad", times)
    larger = gain(comparison(good, bad, same(20 * times)), labels(bad, OLD, labels(good, NEW)))
    assert larger.verdict != "undecided"


class TestNewTraffic:
    early = (*rows("good", 300, time=0), *same(1000, time=0))
    later = 5 * HOUR_MS

    def reviewed(self, answer=by_name):
        return review(comparison(self.early), answer, time=HOUR_MS)

    def test_a_review_stands_for_the_traffic_that_it_saw(self):
        before = gain(comparison(self.early), self.reviewed())
        after = gain(comparison(self.early, rows("bad", 150, time=self.later)), self.reviewed())
        assert (after.verdict, after.change, after.obstacles) == ("better", before.change, [])
        assert "until 1970-01-01 01:00 UTC" in after.sentence

    def test_the_gate_does_not_flicker_as_requests_arrive(self):
        given = labels(queue(comparison(self.early))[:30], NEW, time=HOUR_MS)
        grown = (comparison(self.early, rows("new", n, time=self.later)) for n in range(0, 150, 15))
        assert [gain(traffic, given).obstacles for traffic in grown] == [[]] * 10

    def test_it_lapses_under_two_thirds_and_a_few_labels_renew_it(self):
        grown = comparison(self.early, rows("good again", 151, time=self.later))
        assert gain(grown, self.reviewed()).verdict == "undecided"
        renewed = gain(grown, review(grown, by_name, self.reviewed(), self.later))
        assert (renewed.verdict, renewed.until) == ("better", None)
        assert renewed.phrases.labelled < 20

    def test_a_later_label_that_leans_the_other_way_ends_it(self):
        grown = comparison(self.early, rows("bad", 150, time=self.later))
        given = labels(["bad 0"], OLD, self.reviewed(), self.later)
        assert gain(grown, given).verdict == "undecided"

    def test_worse_does_not_lapse(self):
        grown = comparison(self.early, rows("more", 3000, time=self.later))
        assert gain(grown, self.reviewed(lambda _: OLD)).verdict == "worse"


class TestActions:
    good = (*rows("good", 150), *same(1000))

    def test_a_lost_action_is_found_after_the_size_and_named(self):
        traffic = comparison(self.good, rows("bad", 12, "card.lost", THIRD), same(2, "card.lost"))
        given = review(traffic, lambda phrase: NEW if "good" in phrase else "card.lost")
        found = gain(traffic, given)
        assert (found.verdict, found.harmed, found.obstacles) == (
            "better",
            ["card.lost"],
            ["harmed"],
        )
        assert ", but it breaks card.lost: " in found.sentence
        assert found.phrases.labelled < 30

    @pytest.mark.parametrize(
        ("moved", "kept", "said", "states"),
        [
            (4, 0, "card.lost", []),
            (5, 6, "card.lost", []),
            (5, 5, "card.lost", ["harmed"]),
            (5, 5, "unclear", ["open"]),
            (5, 5, THIRD, ["clear"]),
        ],
    )
    def test_which_are_at_risk_and_what_clears_them(self, moved, kept, said, states):
        away = rows("away", moved, "card.lost", THIRD)
        found = result(comparison(away, same(kept, "card.lost")), labels(away, said))
        assert [action.state for action in found.actions] == states

    def test_a_protected_action_needs_every_request_to_or_from_it(self):
        away, to = rows("away", 1, "pay", OLD), rows("to", 2, OLD, "pay")
        traffic = comparison(self.good, away, to, same(500, "pay"))

        def state(given, name="Pay"):
            return result(traffic, given, protect=(name,)).actions[0].state

        assert state(labels(to, "pay")) == "open"
        assert state(labels([*to, *away], "pay")) == "clear"
        assert state(labels(to, OLD, labels(away, OLD))) == "harmed"
        assert state(labels([*to, *away], "pay"), "pya") == "open"
        given = review(traffic, lambda phrase: NEW if "good" in phrase else "pay", protect=("pay",))
        assert gain(traffic, given, protect=("pay",)).obstacles == []


@pytest.mark.parametrize(
    ("fixed", "broken", "margin", "obstacles"),
    [(0, 6, 0.01, ["margin"]), (0, 2, 0.01, []), (3, 3, 0, []), (2, 3, 0, ["margin"])],
)
def test_a_labelled_regression_set_is_judged_by_its_exact_change(fixed, broken, margin, obstacles):
    good, bad = rows("good", fixed), rows("bad", broken)
    traffic = comparison(good, bad, same(200 - fixed - broken))
    assert gain(traffic, labels(bad, OLD, labels(good, NEW)), margin=margin).obstacles == obstacles


def test_a_models_labels_are_shown_beside_the_result_and_count_in_nothing():
    good = rows("good", 40)
    given = labels(good, NEW, labels(good[:3], NEW, labels(good[3:4], OLD)), 5, "llm", model=True)
    found = result(comparison(good, same(100)), given)
    (view,) = found.models
    assert (found.gain.verdict, found.gain.requests.unlabelled) == ("undecided", 36)
    assert (view.verdict, view.agreement.hits, view.agreement.of) == ("better", 3, 4)
    assert view.change.value == pytest.approx(38 / 140, abs=1e-6)
