"""What a trace's spans hold, and where its failures show."""

import json
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.traces.outline import Outline
from formats.traces.spans import by_trace
from queries.dashboard.trace_layout import laid_out
from queries.dashboard.trace_view import TraceView
from tests.dashboard.reading import read, read_csv
from tests.support import local
from tests.traces import wire
from tests.traces.wire import agent, model, otlp, span, tool

TRACE = f"{1:032x}"
SECRET = "sk-abcdefgh12345678"
HOSTILE = '</pre><img src=x onerror="alert(1)">\x1b[2J'


def id_(number):
    return f"{number:016x}"


def outline_of(document):
    (spans,) = by_trace(wire.spans_of(document)).values()
    return Outline(spans)


@pytest.fixture
def stored(api, tmp_path):
    """Stores a document, and gives it as a file too."""

    def store(document):
        local.load(api.workspace, [document])
        (path := tmp_path / "trace.json").write_bytes(wire.encoded(document))
        return path

    return store


def test_a_model_call_opens_as_its_conversation_masked_and_as_text(cli, api, stored):
    asked = f"First line\nKey {SECRET} {HOSTILE}"
    request = {"type": "tool_call", "id": "c1", "name": "charge", "arguments": {"invoice": 7}}
    said = {
        "gen_ai.input.messages": json.dumps([{"role": "user", "content": asked}]),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [request]}]),
    }
    call = {"gen_ai.tool.name": "charge", "gen_ai.tool.call.id": "c1"}
    file = stored(otlp(agent(1), model(2, 1, extra=said), span(3, 1, call), model(4, 1, "Title.")))
    answer = api.get(f"/v1/traces/{TRACE}/spans/{id_(2)}").json()
    masked = asked.replace(SECRET, "******")
    assert [(m["role"], m["text"]) for m in answer["messages"]] == [
        ("system", "Help."),
        ("user", masked),
    ]
    assert answer["reply"][0]["toolCalls"][0]["spanId"] == id_(3)
    for source in (TRACE, file):
        assert cli("spans", source, id_(2), "--json").json == answer
    text = cli("spans", file, id_(2)).out
    assert ("  First line\n  Key ******" in text, "\x1b" in text) == (True, False)
    page = read(api, "/trace", id=TRACE, span=id_(2))
    assert (HOSTILE in page.text, "img" in dict(page.elements)) == (True, False)
    assert "asks for no tools" in read(api, "/trace/span", id=TRACE, span=id_(4)).text


def test_a_result_is_whole_and_only_on_demand(cli, api, stored):
    result = "\n".join(f"test {n} passed" for n in range(2000))
    file = stored(otlp(agent(1), tool(2, 1, result=result)))
    assert api.get(f"/v1/traces/{TRACE}/spans/{id_(2)}").json()["result"] == result
    assert "test 1998 passed\n  test 1999 passed" in cli("spans", file, id_(2)).out
    assert "test 0 passed" not in api.get(f"/trace?id={TRACE}").text
    assert result in api.get(f"/trace/span?id={TRACE}&span={id_(2)}").text
    assert api.get(f"/v1/traces/{TRACE}/spans/nothing").status_code == 404


@pytest.mark.parametrize(
    "spans",
    [
        [agent(1, failed=True), model(2, 1)],
        [agent(1), agent(2, 1, "helper", failed=True)],
        [agent(1), span(2, 1, {"openinference.span.kind": "RETRIEVER"}, failed=True), model(3, 1)],
        [span(1), span(2, 1, failed=True)],
        [span(1, failed=True), agent(2, 1), model(3, 2)],
        [agent(1), tool(2, 1, failed=True), tool(3, 2, failed=True)],
        [agent(1), tool(2, 1, failed=True), model(3, 2)],
        [model(1, None, asks="charge"), model(2, None, "Title.", failed=True)],
    ],
    ids=["agent", "sub-agent", "retriever", "no calls", "above", "twice", "tool agent", "utility"],
)
def test_an_error_shows_once_wherever_it_happened(cli, api, stored, spans):
    file = stored(otlp(*spans))
    (timeline,) = cli("timeline", file, "--json").json["timelines"]
    (failure,) = timeline["errors"]
    (listed,) = api.get("/v1/traces?failed=true").json()["traces"]
    assert (failure["error"], listed["errors"], listed["error"]) == ("timed out", 1, "timed out")
    assert "timed out" in json.dumps(timeline["root"])
    assert "failed: timed out" in cli("timeline", file).out
    assert "timed out" in cli("traces", file).out
    page = read(api, "/trace", id=TRACE, next="failure")
    (line,) = [own for tag, own in page.elements if tag == "li" and "aria-current" in own]
    assert (line["data-span"], "failed" in line["class"]) == (failure["id"], True)


def test_a_cause_comes_before_the_agent_that_it_failed():
    root = agent(1, failed=True) | {"endTimeUnixNano": wire.START_NS + 3 * 10**9}
    assert outline_of(otlp(root, tool(2, 1, failed=True))).failures == [id_(2), id_(1)]


def test_a_span_is_slow_by_the_time_that_its_children_leave():
    def lasting(each, seconds):
        return each | {"endTimeUnixNano": int(each["startTimeUnixNano"]) + seconds * 10**9}

    spans = lasting(agent(1), 10), lasting(model(2, 1), 6), lasting(tool(4, 1), 5)
    assert list(outline_of(otlp(*spans)).slowest.items()) == [
        (id_(2), 6000),
        (id_(4), 5000),
        (id_(1), 3000),
    ]


def test_spans_that_were_not_understood_are_counted_and_listed(cli, api, stored):
    odd = span(3, 1, {"acme.tool.name": "charge", "acme.tool.input": "{}"}, name="tool: charge")
    file = stored(otlp(agent(1), model(2, 1), odd, span(4, 1, name="GET /health")))
    assert "2 spans not understood" in cli("traces").out
    assert "Not understood: 2 spans" in cli("timeline", file).out
    listed = cli("spans", file, "--unread", "--json").json
    assert listed == api.get(f"/v1/traces/{TRACE}/spans?unread=true").json()
    assert [line["id"] for line in listed["spans"]] == [id_(3), id_(4)]
    assert "2 lines not understood" in read(api, read(api, "/traces").link("2 not understood")).text
    assert "acme.tool.input" in read(api, "/trace", id=TRACE, span=id_(3)).text


def test_a_search_finds_what_a_call_added_and_says_what_the_view_leaves_out(api, stored):
    def sent(*roles):
        messages = [{"role": role, "content": f"needle {n}"} for n, role in enumerate(roles)]
        return {"gen_ai.input.messages": json.dumps(messages)}

    later = model(3, 1, extra=sent("user", "assistant"))
    stored(otlp(agent(1), model(2, 1, extra=sent("user")), later, span(4, 1, name="Needle")))
    lines = read_csv(api, "/trace", id=TRACE, search="needle", csv="spans")
    assert [line["id"] for line in lines] == [id_(1), id_(2)]
    assert read(api, "/trace", id=TRACE, search="needle").link("1 more among all spans")


def test_a_file_of_several_traces_asks_which(cli, stored):
    file = stored(otlp(tool(1), tool(1, trace=2)))
    assert f"with --trace: {TRACE}, " in cli("spans", file).err
    assert cli("spans", file, "--trace", TRACE, "--json").json["total"] == 1


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from([agent, model, tool, span]), st.integers(0, 12), st.booleans()),
        min_size=1,
        max_size=12,
    ),
    st.sampled_from([{}, {"depth": 0}, {"search": "nothing"}, {"start": 0, "end": 1}]),
)
def test_a_link_to_any_span_shows_its_line_whatever_the_parents_say(shapes, hiding):
    spans = [make(n, parent, failed=bad) for n, (make, parent, bad) in enumerate(shapes, 1)]
    outline = outline_of(otlp(*spans))
    for each in spans:
        view = TraceView(id=TRACE, span=each["spanId"], **hiding).revealing(outline)
        assert [row.line.id for row in view.rows(outline)].count(each["spanId"]) == 1


def test_laid_out_json_breaks_its_lines_and_is_still_the_same_json():
    text = r'{"o":"a\nb\\nc <i>","n":[1.10,123456789012345678901],"e":{},"k":"\u0073k-abcdefgh1"}'
    html, copied = laid_out(text), []
    parser = HTMLParser()
    parser.handle_data = copied.append
    parser.feed(str(html))
    assert (html.count("<br>"), "<i>" in html, "1.10" in html) == (1, False, True)
    assert json.loads("".join(copied)) == json.loads(text) | {"k": "******"}
