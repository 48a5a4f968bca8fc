"""Which model calls are routing turns, and what they picked."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analytics.traces.routes import routes_of
from formats.traces.capture import how_to_record
from formats.traces.spans import by_trace
from tests.traces import wire
from tests.traces.wire import agent, otlp, span, spans_of, tool, turn

PRODUCERS = Path(__file__).parent / "producers"
SCRIPT = json.loads((PRODUCERS / "routing.json").read_text())
TEXTS = list(SCRIPT["requests"])
PICKS = ["track_parcel", "book_courier+track_parcel", "", "print_label", ""]
ENDS = [True, True, True, False, False]


def routes(*documents, **options):
    traces = by_trace(spans_of(*documents)).values()
    return [route for trace in traces for route in routes_of(trace, **options)]


def picks(*spans):
    return [(r.turn.text, r.turn.pick, r.turn.success) for r in routes(otlp(*spans))]


def recorded(name):
    return routes((PRODUCERS / f"{name}.json.gz").read_bytes())


def but(values, **changes):
    return [changes.get(f"at{place}", value) for place, value in enumerate(values)]


UNTRACED_TOOLS = [None, None, True, None, False]
REAL = {
    "pydantic-ai": (TEXTS, PICKS, ENDS),
    "pydantic-ai-content-off": ([None] * 5, PICKS, ENDS),
    "strands": (TEXTS, PICKS, ENDS),
    "langgraph": (TEXTS, PICKS, ENDS),
    "smolagents": (TEXTS, but(PICKS, at2="final_answer"), ENDS),
    "openai-agents": (TEXTS, but(PICKS, at3="Labels"), but(ENDS, at3=True)),
    "openai-agents-openinference": (
        TEXTS,
        but(PICKS, at3="transfer_to_labels"),
        but(ENDS, at3=True),
    ),
    "openai-agents-content-off": (
        [None] * 5,
        but(PICKS, at2=None, at3="Labels"),
        but(ENDS, at2=None, at3=True),
    ),
    "otel-logs": (TEXTS, PICKS, UNTRACED_TOOLS),
    "otel-logs-latest": (TEXTS, PICKS, UNTRACED_TOOLS),
}


@pytest.mark.parametrize("name", REAL)
def test_real_sdks_give_a_route_for_each_request(name):
    found = recorded(f"route-{name}")
    turns = [(route.turn.text, route.turn.pick, route.turn.success) for route in found]
    assert turns == list(zip(*REAL[name], strict=True))
    assert {(route.user, route.session) for route in found} == {("ada", "chat-1")}
    unnamed = {"untagged"} if name == "smolagents" else set()  # it names no model on a failed call
    assert {route.experiment for route in found} == {"m1"} | unnamed


@pytest.mark.parametrize("name", ["pydantic-ai", "langgraph", "strands"])
def test_a_reviewer_gets_the_earlier_turns_and_the_tools(name):
    second = recorded(f"route-{name}")[1].turn
    assert [message.text for message in second.earlier] == [TEXTS[0], "", "in Leeds", "Done."]
    unused = {"print_label": ""} if name == "strands" else {}  # it describes only what it runs
    assert second.offered == SCRIPT["tools"] | unused


@pytest.mark.parametrize(
    "name",
    [
        "adk",
        "adk-legacy",
        "mlflow",
        "openllmetry-0.40",
        "openllmetry-0.62",
        "vercel-4",
        "vercel-6",
        "vercel-7",
    ],
)
def test_a_tool_loop_is_one_route(name):
    (route,) = recorded(name)
    assert (route.turn.text, route.turn.pick, route.experiment) == (
        "Book parcel P-7.",
        "book_courier",
        "m1",
    )
    if name.startswith(("adk", "vercel")):
        assert list(route.turn.offered) == ["book_courier", "print_label"]


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("route-pydantic-ai-content-off", "include_content=True"),
        ("route-openai-agents-content-off", "trace_include_sensitive_data=True"),
        ("adk-legacy-content-off", "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true"),
    ],
)
def test_the_setting_that_records_content_is_the_producers_own(name, setting):
    assert setting in how_to_record(recorded(name)[0].turn.call)


HI, RESULT = ("user", "hi"), ("tool", "ok")
CASES = {
    "a call in a trace of its own that only answers a tool": (
        [turn(1, None, [HI, ("assistant", ""), RESULT])],
        [],
    ),
    "a conversation in one trace": (
        [
            agent(1),
            turn(2, 1, [HI]),
            turn(3, 1, [HI, ("assistant", "Hello"), ("user", "pay")], "charge"),
        ],
        [("hi", "", True), ("pay", "charge", None)],
    ),
    "a model call that is tried again": (
        [agent(1), turn(2, 1, [HI], failed=True), turn(3, 1, [HI], "charge"), tool(4, 1)],
        [("hi", "", False)],
    ),
    "a batch under one span, in the same words": (
        [span(1), agent(2, 1), turn(3, 2, [HI]), agent(4, 1), turn(5, 4, [HI], "charge")],
        [("hi", "", True), ("hi", "charge", None)],
    ),
    "an agent inside a tool": (
        [
            agent(1),
            turn(2, 1, [HI], "charge"),
            tool(3, 1),
            agent(4, 3),
            turn(5, 4, [("user", "do")]),
        ],
        [("hi", "charge", True)],
    ),
    "an agent that is told of a hand-off as if by the user": (
        [
            *(
                agent(1, name="triage"),
                turn(2, 1, [HI], "transfer_to_agent", {"agent_name": "bills"}),
            ),
            *(agent(3, name="bills"), turn(4, 3, [HI, ("user", "For context: …")], "charge")),
        ],
        [("hi", "bills", None)],
    ),
    "a title that is made first": (
        [turn(1, None, [("user", "Title: hi")], offers=()), turn(2, None, [HI])],
        [("hi", "", True)],
    ),
    "one of two calls of a tool fails": (
        [turn(1, None, [HI], "charge charge"), tool(2), tool(3, failed=True)],
        [("hi", "charge", False)],
    ),
    "a later tool fails": (
        [
            turn(1, None, [HI], "charge"),
            tool(2),
            turn(3, None, [HI, ("assistant", ""), RESULT], "charge"),
            tool(4, failed=True),
        ],
        [("hi", "charge", True)],
    ),
    "no reply, but a tool's span": ([turn(1, None, [HI], None), tool(2)], [("hi", "charge", True)]),
    "neither": ([turn(1, None, [HI], None)], [("hi", None, None)]),
    "an agent that fails before it asks the model": ([agent(1, failed=True)], [(None, "", False)]),
}


@pytest.mark.parametrize("case", CASES)
def test_each_message_of_a_user_is_one_turn(case):
    spans, expected = CASES[case]
    assert picks(*spans) == expected


@given(st.data())
def test_the_order_of_spans_plays_no_part(data):
    spans, expected = CASES[data.draw(st.sampled_from(list(CASES)))]
    assert picks(*data.draw(st.permutations(spans + spans[:1]))) == expected


NAMING = [
    *("tiebreak.experiment", "feature_flag.result.variant", "langfuse.version"),
    *("gen_ai.prompt.version", "service.version", "gen_ai.request.model"),
]


@pytest.mark.parametrize("place", range(len(NAMING)))
def test_the_first_attribute_names_the_experiment_wherever_it_is(place):
    first, *others = NAMING[place:]
    own = {name: name for name in others} | {"gen_ai.response.model": "m-0613", "arm": "b"}
    trace = otlp(span(1, None, {first: first}), turn(2, 1, [HI], extra=own))
    assert routes(trace)[0].experiment == first
    assert routes(trace, experiment_attribute="arm")[0].experiment == "b"


def test_a_feature_flag_and_the_resource_are_heard():
    fields = {"feature_flag.key": "router", "feature_flag.result.variant": "on"}
    event = {"name": "feature_flag.evaluation", "attributes": wire.pairs(fields)}
    trace = otlp(span(1) | {"events": [event]}, turn(2, 1, [HI]), resource={"enduser.id": 7})
    (route,) = routes(trace)
    assert (route.experiment, route.user) == ("on", "7")


@pytest.mark.parametrize(
    "fields",
    [
        {"traceloop.association.properties.user_id": "ada", "traceloop.prompt.version": 2},
        {"ai.telemetry.metadata.userId": "ada", "ai.telemetry.metadata.tiebreak.experiment": "2"},
        {"metadata": '{"user_id": "ada"}', "llm.prompt_template.version": "2"},
        {"langfuse.user.id": "ada", "langfuse.release": "2"},
    ],
)
def test_each_conventions_own_user_and_version(fields):
    (route,) = routes(otlp(turn(1, None, [HI], extra=fields)))
    assert (route.user, route.experiment) == ("ada", "2")


def test_a_langfuse_download_names_its_user_on_the_trace():
    sent = {
        "messages": [{"role": "user", "content": "hi"}],
        "tools": [{"name": "charge", "description": "Bills."}],
    }
    reply = {"role": "assistant", "tool_calls": [{"function": {"name": "charge"}}]}
    call = wire.observation("m", "GENERATION", 1, input=sent, output=reply, totalCost=0.25)
    (route,) = routes({"trace": {"userId": "ada", "version": "v2"}, "observations": [call]})
    assert (route.user, route.experiment, route.turn.pick) == ("ada", "v2", "charge")
    assert (route.turn.offered, route.turn.call.cost) == ({"charge": "Bills."}, 0.25)


def test_an_inspect_sample_is_a_route_and_its_grader_is_none():
    offer = [{"name": "charge", "description": "Bills."}]
    sample = wire.sample(
        wire.begin("solvers", "solvers"),
        wire.generate("m1", "solvers", asks=True, tools=offer, model="mock/m"),
        wire.call("t1", "solvers", error={"message": "declined"}),
        wire.begin("scorers", "scorers"),
        wire.generate("m2", "scorers", user="Grade it.", tools=offer),
        id=1,
        metadata={"user_id": "ada"},
    )
    (route,) = routes(sample)
    assert (route.turn.text, route.turn.pick, route.turn.success) == (
        "Do the thing.",
        "charge",
        False,
    )
    assert (route.user, route.experiment, route.turn.offered) == (
        "ada",
        "mock/m",
        {"charge": "Bills."},
    )


@pytest.mark.parametrize(
    "said", [{"gen_ai.response.finish_reasons": '["error"]'}, {"error.type": "timeout"}]
)
def test_a_model_call_has_failed_where_only_its_attributes_say_so(said):
    assert picks(turn(1, None, [("user", "pay")], "", extra=said)) == [("pay", "", False)]


def test_a_guard_that_passed_does_not_stand_for_the_call_that_failed():
    said = [("user", "pay")]
    guard, call = turn(2, 1, said, "", offers=()), turn(3, 1, said, None, offers=(), failed=True)
    assert picks(agent(1), guard, call) == [("pay", "", False)]
