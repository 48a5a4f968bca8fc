"""Which experiment a request belongs to, who sent it, and whether it could have collided."""

import pytest

from analytics.figures.events import list_events
from analytics.figures.filters import EventFilter
from analytics.figures.measures import measure
from analytics.figures.summary import summarize
from formats.times import DAY_MS
from store.names import name_tester
from tests.support.events import LOCAL, PLAYER, T0, collision, config, logged, otel, request
from tests.support.local import load


def tag(at, experiment, **fields):
    return config(at, "telemetry experimentId", experiment, **fields)


def hit(at, request_id, experiment, **fields):
    return logged(collision(at, request_id, experiment, **fields))


SCENARIOS = {
    "its own collision beats the stream": (
        [tag(0, "A"), request(10, "r"), hit(11, "r", "B")],
        {"B": 1},
    ),
    "the latest earlier command": (
        [tag(0, "A"), request(10, "r"), tag(2000, "B"), request(2010, "s"), request(2020, "t")],
        {"A": 1, "B": 2},
    ),
    "a collision's tag, days earlier": ([hit(0, "x", "A"), request(9 * DAY_MS, "r")], {"A": 1}),
    "the next collision, at a stream's start": (
        [request(0, "r"), hit(3 * DAY_MS, "x", "A")],
        {"A": 1},
    ),
    "not the next collision when a command comes first": (
        [request(0, "r"), tag(10, "A"), hit(20, "x", "A")],
        {"untagged": 1},
    ),
    "the next collision, after an OTel copy of the command": (
        [hit(0, "x", "A"), otel(tag(10, "B")), request(20, "r"), hit(30, "y", "B")],
        {"B": 1},
    ),
    "an OTel copy of the command blanks no tag": (
        [tag(0, "A"), otel(tag(4, "A", requestId="command-ada-0")), request(20, "r")],
        {"A": 1},
    ),
    "a cleared tag": ([tag(0, "A"), tag(2000, '""'), request(2010, "r")], {"untagged": 1}),
    "testers who share a sessionId are apart": (
        [tag(0, "A"), tag(5, "B", tester="bo"), request(10, "r"), request(10, "s", "bo")],
        {"A": 1, "B": 1},
    ),
    "sessions are apart": ([tag(0, "A"), request(10, "r", sessionId="2")], {"untagged": 1}),
    "a request is one requestId": (
        [tag(0, "A"), request(10, "r"), otel(request(13, "r")), request(2 * DAY_MS, "r")],
        {"A": 1},
    ),
    "two testers' requests are never one": (
        [
            *(tag(0, "A"), request(10, "1"), hit(11, "1", "A")),
            *(tag(0, "B", tester="bo"), request(20, "1", "bo"), request(9 * DAY_MS, "1", "cy")),
        ],
        {"A": 1, "B": 1, "untagged": 1},
    ),
    "a file's collision is not of another's request, days away": (
        [tag(0, "A"), request(10, "1"), collision(2 * DAY_MS, "1", "B")],
        {"A": 1},
    ),
    "but it is where the id is no counter": (
        [tag(0, "A"), request(10, "a" * 32), collision(2 * DAY_MS, "a" * 32, "B")],
        {"B": 1},
    ),
    "displaying the tag does not clear it": (
        [
            tag(0, "A"),
            tag(2000, ""),
            otel(tag(2003, "", requestId="command-ada-2000")),
            request(3000),
        ],
        {"A": 1},
    ),
    "a tag that comes and goes within a day": (
        [
            *(hit(at, f"x{at}", "A") for at in (0, 20, 40)),
            *(
                tag(10, "B"),
                request(15, "r"),
                request(25, "s"),
                hit(30, "y", "C"),
                request(35, "t"),
            ),
        ],
        {"A": 1, "B": 1, "C": 1},
    ),
    "settings outlive a restart": (
        [tag(0, "A", activationId="1"), request(10, "r", activationId="2")],
        {"A": 1},
    ),
    "activations that overlap are separate conversations": (
        [
            tag(0, "A", activationId="1"),
            *(request(10 * n, f"r{n}", activationId="21"[n % 2]) for n in range(2, 7)),
        ],
        {"A": 2, "untagged": 3},
    ),
    "tags as testers type them": (
        [
            event
            for n, typed in enumerate([" E1.2 ", '"E1.2"', "e1.2-2026-05-11", "E1.2-pref", "x"])
            for event in (tag(5000 * n, typed), request(5000 * n + 1, f"r{n}"))
        ],
        {"E1.2": 3, "E1.2-pref": 1, "x": 1},
    ),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_request_belongs_to(workspace, name):
    events, expected = SCENARIOS[name]
    for event in reversed(events):
        load(workspace, [event])
    experiments = workspace.ask(summarize).experiments
    assert {each.id: each.requests for each in experiments if each.requests} == expected


def rates(workspace, *window):
    (experiment,) = workspace.ask(summarize, *window).experiments
    return {p.kind: (p.collision_rate.hits, p.collision_rate.of) for p in experiment.points}


def test_requests_that_could_not_collide_are_no_denominator(workspace):
    load(
        workspace,
        [
            tag(0, "E1.2"),
            *(request(10, "a"), hit(11, "a", "E1.2"), hit(12, "a", "E1.2")),
            hit(13, "a", "E1.2", kind="llmSelect"),
            *(config(2000, "grammarMatch detect off"), request(2010, "b"), hit(2011, "b", "E1.2")),
            *(config(4000, "grammarMatch detect", "of"), request(4010, "c")),  # a typo: still off
            *(config(6000, "grammarMatch detect"), request(6010, "d")),
            *(config(8000, "telemetry emit off"), request(8010, "e")),
            *(config(10_000, "telemetry emit on"), request(10_010, "f")),
            hit(11_000, None, "E1.2", kind="static"),
            collision(12_000, "from a tester who sends no requests"),
        ],
    )
    assert rates(workspace) == {"grammarMatch": (1, 3), "llmSelect": (1, 5), "static": (0, 0)}


def test_a_window_cuts_on_event_time_after_attribution(workspace):
    load(workspace, [tag(0, "E1.2"), *(request(at, f"r{at}") for at in (10, 20, 30))])
    assert rates(workspace, T0 + 10, T0 + 30) == {"grammarMatch": (0, 2)}


def test_a_request_and_its_collision_meet_across_midnight(workspace):
    load(workspace, [collision(DAY_MS // 2 + 1, "r")])
    load(workspace, [request(DAY_MS // 2 - 1, "r")])
    assert rates(workspace) == {"grammarMatch": (1, 1)}


def test_copies_merge_into_one_event_with_every_field(workspace):
    bare = collision(request="key 1234", classifier=None, chosen=LOCAL)
    database = logged(bare | {"request": "key ******", "experimentId": None, "chosen": None})
    lean = otel(logged(bare | {"classifier": "tiedHeuristics"}))
    load(workspace, [bare, database, lean, collision(candidates=[LOCAL, PLAYER], elapsedMs=0.6)])
    page = workspace.ask(list_events, EventFilter(diverged=True))
    assert workspace.ask(list_events, EventFilter()).total == 2
    (event,) = page.events
    assert (event.experiment, event.tester) == ("E1.2", "ada")
    assert (event.request, event.classifier) == ("key ******", "tiedHeuristics")


def test_the_order_of_candidates_tells_events_apart_and_a_lone_otel_copy_stands(workspace):
    lone = otel(logged(collision(5)))
    load(workspace, [collision(), collision(candidates=[LOCAL, PLAYER]), lone])
    events = {each.id: each.events for each in workspace.ask(summarize).experiments}
    assert events == {"E1.2": 2, "untagged": 1}


def who(workspace):
    (experiment,) = workspace.ask(summarize).experiments
    return experiment.testers, [each.group for each in workspace.ask(measure, "tester").groups]


def test_an_uploader_seen_with_one_trace_id_is_that_person(workspace):
    load(workspace, [collision(0, "a"), collision(1, "b")], "Ada")
    load(workspace, [logged(collision(0, "a"), "t1"), request(5, "c", "t1")])
    assert who(workspace) == (1, ["Ada"])
    name_tester(workspace.store, "t1", "Lovelace")
    workspace.refresh()
    assert who(workspace) == (1, ["Lovelace"])


def test_an_uploader_seen_with_several_names_nobody(workspace):
    events = [logged(collision(0, "a"), "t1"), logged(collision(1, "b"), "t2"), collision(2, "c")]
    load(workspace, events, "collector")
    assert who(workspace) == (2, ["session 20260511", "t1", "t2"])


def test_events_from_nobody_count_one_tester_a_session(workspace):
    load(workspace, [collision(n, f"r{n}", sessionId=session) for n, session in enumerate("aab")])
    assert who(workspace) == (2, ["session a", "session b"])
