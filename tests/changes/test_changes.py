import random
import time

import pytest

from analytics.changes.comparing import Windows, find_changes, windows_of
from analytics.figures.events import list_events
from analytics.figures.filters import EventFilter
from formats.times import DAY_MS, parse_window
from tests.changes.routes import ALARM, LISTS, MUSIC, SINCE, UNTIL, WINDOW, planted, week
from tests.support.events import LOCAL, PLAYER, T0, collision, logged, request
from tests.support.local import load
from tests.verdicts.traffic import traffic

WINDOWS = windows_of(*parse_window(SINCE, UNTIL), 0)


def changes(workspace, metric="misroute-rate", experiment="trial", windows=WINDOWS, **options):
    return workspace.ask(find_changes, experiment, metric, windows, **options)


def shares(contributors):
    return {each.key: each.contribution for each in contributors}


@pytest.mark.parametrize("metric", ["misroute-rate", "failure-rate", "divergence"])
def test_a_planted_move_is_ranked_first(workspace, metric):
    load(workspace, planted())
    found = changes(workspace, metric)

    assert (found.before.hits, found.before.of) == (36, 360)
    assert (found.after.hits, found.after.of) == (96, 600)
    assert found.difference == pytest.approx(0.06)
    # Cy sent three times as much, at the earlier overall rate.
    assert list(shares(found.contributors.tester).items()) == [("bo", 0.06), ("ada", 0), ("cy", 0)]
    assert next(iter(shares(found.contributors.pair).items())) == ("music / radio", 0.06)
    assert found.contributors.phrase[0].key.startswith("music.play")


def test_the_command_and_the_route_agree_and_each_contributor_opens_its_events(api, cli):
    load(api.workspace, [*planted(), *week(1, "bo", 3, 2, text=None), *week(1, "di", 4, 0, ["a"])])
    for metric in ("misroute-rate", "divergence", "collision-rate"):
        query = {"experiment": "trial", "metric": metric, **WINDOW}
        found = api.get("/v1/changes", params=query).json()
        flags = ("--metric", metric, "--since", SINCE, "--until", UNTIL)
        assert cli("changes", "trial", *flags, "--json").json == found
        lists = found["contributors"]
        bucket = next(each for each in lists["phrase"] if each["key"] == "(No phrase)")
        for each in (found, lists["tester"][0], lists["pair"][0], lists["phrase"][0], bucket):
            for link, window in (("events", "after"), ("eventsBefore", "before")):
                opened = api.get("/v1/events", params=each[link]).json()
                assert opened["total"] == opened["requests"] == each[window]["hits"]

    hint = cli("changes", "trial", *flags).out.splitlines()[-1].split()
    assert cli(*hint[1:], "--tester", "bo", "--json").json["total"] == 123


def test_every_list_adds_up_however_short_it_is_cut(workspace):
    draw = random.Random(1)
    records = []
    for _ in range(40):
        n, candidates = draw.randint(1, 9), draw.choice([ALARM, MUSIC, LISTS, ["alone"]])
        who = (draw.randint(0, 1), f"user {draw.randint(1, 12)}")
        records += week(*who, n, draw.randint(0, n), candidates, draw.choice(["{i}", None]))
    load(workspace, records)
    for metric in ("collision-rate", "divergence", "misroute-rate", "failure-rate"):
        for limit in (1, 1000):
            found = changes(workspace, metric, limit=limit)
            moved = found.after.hits / found.after.of - found.before.hits / found.before.of
            for _, listed in found.contributors:
                assert sum(each.contribution for each in listed) == pytest.approx(moved, abs=1e-9)
                assert sum(each.after.hits for each in listed) == found.after.hits
                sizes = [abs(each.contribution) for each in listed if each.events]
                assert sizes == sorted(sizes, reverse=True)
                assert len(listed) <= limit + 1


def test_more_of_everything_moves_nothing_but_a_shift_towards_one_tester_does(workspace):
    load(workspace, [*week(0, "ada", 10, 5), *week(0, "bo", 10, 1)])
    load(workspace, [*week(1, "ada", 20, 10), *week(1, "bo", 20, 2)])
    assert shares(changes(workspace).contributors.tester) == {"ada": 0, "bo": 0}

    load(workspace, week(1, "ada", 40, 20))
    assert shares(changes(workspace).contributors.tester) == {"ada": 0.05, "bo": 0.05}


def test_a_pair_that_began_to_collide_explains_the_collision_rate(workspace):
    load(workspace, [*week(0, "ada", 80), *week(0, "ada", 20, 0, ["alone"])])
    load(workspace, [*week(1, "ada", 160), *week(1, "ada", 40, 0, MUSIC)])
    found = changes(workspace, "collision-rate")
    assert shares(found.contributors.pair) == {"music / radio": 0.2, "alarm / timer": 0}


@pytest.mark.parametrize(
    ("after", "words"),
    [
        ({"n": 100, "hits": 13}, "Misroutes rose from 10.0% to 13.0%. That is within noise"),
        ({"n": 100, "hits": 10}, "Misroutes stayed at 10.0%. That is within noise"),
        ({"n": 100, "hits": 50}, "That is more than chance explains"),
        ({"n": 100, "hits": 5, "text": "again"}, "Misroutes fell from 10.0% to 5.0%"),
        ({"n": 9, "hits": 0}, "too few requests were rated to tell, 100 in the earlier window"),
        ({"n": 0}, "nothing to compare, since this window has no sample"),
    ],
)
def test_noise_is_said_in_words(workspace, after, words):
    load(workspace, [*week(0, "ada", 100, 10), *week(1, "ada", **after)])
    found = changes(workspace)
    assert words in found.explanation
    assert (found.difference is None) == (not found.contributors.tester) == (after["n"] == 0)


def test_one_phrase_said_again_and_again_is_not_taken_for_many_witnesses(workspace):
    load(workspace, [*week(0, "ada", 100, 10), *week(1, "ada", 100, 10)])
    load(workspace, week(1, "ada", 70, 70, text="Play it!"))
    found = changes(workspace)
    assert (found.within_noise, found.rests_on_repeats) == (False, True)
    assert found.contributors.phrase[0].key == "play it"


def test_typeagents_rates_are_split_by_pair(workspace):
    rows = (
        {"n": 4, "diverged": True, "success": False, "candidates": [PLAYER, LOCAL]},
        {"n": 1, "asked": ["list"], "resolved": True, "strategy": "user-clarify"},
        {"n": 5, "collides": False},
    )
    load(workspace, traffic(*rows, experiment="E2.1"))
    windows = Windows(T0 - 60 * DAY_MS, T0 - DAY_MS, T0 + 58 * DAY_MS)
    expected = {
        "collision-rate": (5, 10),
        "divergence": (4, 4),
        "failure-rate": (4, 10),
        "resolved-rate": (1, 1),
    }
    for metric, (hits, of) in expected.items():
        after = changes(workspace, metric, "e2.1", windows).after
        assert (after.hits, after.of) == (hits, of)
        wanted = EventFilter(experiment="E2.1", metric=metric, pair="player/localPlayer")
        assert workspace.ask(list_events, wanted).requests == (4 if hits > 1 else 0)


def test_a_request_that_collides_just_past_the_window_is_still_opened(workspace):
    load(workspace, [request(-10, "r0"), logged(collision(-9, "r0")), request(99, "r1")])
    load(workspace, [logged(collision(101, "r1")), logged(collision(102, "r1"))])
    found = changes(workspace, "collision-rate", "E1.2", Windows(T0 - 100, T0, T0 + 100))
    (pair,) = found.contributors.pair
    own = {"pair": pair.key, "metric": "collision-rate", "since": T0, "until": T0 + 100}
    opened = workspace.ask(list_events, EventFilter(experiment="E1.2", **own))
    assert (pair.after.hits, opened.requests, opened.total) == (1, 1, 1)


def test_the_window_is_the_last_seven_days(workspace, cli):
    now = time.time() * 1000
    route = {"type": "route", "requestId": 1, "experiment": "trial", "candidates": ALARM}
    load(workspace, [route | {"time": int(now - days * DAY_MS)} for days in (0, 6.9, 7.1, 14.1)])
    found = cli("changes", "trial", "--metric", "collision-rate", "--json").json
    assert (found["before"]["of"], found["after"]["of"]) == (1, 2)


def test_mistakes_are_named(cli):
    wrong = cli("changes", "E2.1", "--metric", "p99-ms")
    assert (wrong.code, "misroute-rate" in wrong.err) == (2, True)
    assert cli("changes", "E2.1", "--metric", "divergence", "--since", "2999-01-01").code == 2
    assert cli("changes", "E9", "--metric", "divergence").code == 1
