import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.traces.timeline import waterfall
from tests.traces.wire import (
    agent,
    begin,
    call,
    generate,
    model,
    otlp,
    sample,
    span,
    timeline_of,
    tool,
)

LOOP = (agent(1), model(2, 1, asks="charge"), tool(3, 1))
SOLVING = (begin("solvers", "solvers"), begin("clerk", "agent", "solvers"))


def test_durations_and_tokens_add_up_through_dissolved_steps():
    found = timeline_of(otlp(tool(4, 2), model(3, 2, asks="charge"), span(2, 1), agent(1)))
    assert (found.root.name, found.duration_ms, found.total_tokens) == ("clerk", 4000, 12)
    calls = [(c.kind, c.offset_ms, c.duration_ms) for c in found.root.calls]
    assert calls == [("model", 2000, 1000), ("tool", 3000, 1000)]


@pytest.mark.parametrize(
    ("prompt", "asks", "folded"),
    [
        ("Write a title.", None, 1),
        ("Write a title.", "charge", 0),
        ("x-anthropic-billing-header: cch=1\nHelp.", None, 0),
        ("x-anthropic-billing-header: cch=1", None, 0),
        ("", None, 0),
    ],
)
def test_beside_a_tool_loop_another_prompt_is_utility(prompt, asks, folded):
    found = timeline_of(otlp(*LOOP, model(4, 1, prompt, asks)))
    assert (found.model_calls, found.utility_calls) == (2, folded)


def test_a_workflow_without_a_tool_loop_hides_nothing():
    spans = (agent(1), model(2, 1), model(3, 1, "Other."), agent(4, 1), model(5, 4, "Third."))
    assert timeline_of(otlp(*spans)).utility_calls == 0


@pytest.mark.parametrize(("limit", "text", "folded"), [(1, "hi", 1), (2, "hi", 0), (1, "a b", 0)])
def test_a_warm_up_is_folded_even_without_a_loop(limit, text, folded):
    messages = json.dumps([{"role": "user", "parts": [{"type": "text", "content": text}]}])
    extra = {"gen_ai.request.max_tokens": limit, "gen_ai.input.messages": messages}
    assert timeline_of(otlp(model(1, None, extra=extra))).utility_calls == folded


@pytest.mark.parametrize(
    ("sub_agent", "demoted"),
    [
        ([agent(4, 1), model(5, 4, "Check.")], True),
        ([agent(4, 1), model(5, 4, "Check."), tool(6, 4), model(7, 4, "Check.")], True),
        ([agent(4, 1), model(5, 4, "Check."), model(6, 4, "Check.")], False),
        ([agent(4, 1), model(5, 4)], False),
        ([span(4, 3), agent(5, 4), model(6, 5, "Check.")], False),  # invoked as a tool
        ([agent(4, 1), agent(5, 4), model(6, 5, "Check.")], True),  # the loop is passed down
    ],
)
def test_a_single_turn_helper_is_demoted(sub_agent, demoted):
    assert bool(timeline_of(otlp(*LOOP, *sub_agent)).utility_calls) is demoted


def test_a_call_that_two_libraries_recorded_counts_once():
    found = timeline_of(
        otlp(model(1, None), model(2, 1), model(3, None), model(4, 3, tokens=(None, None)))
    )
    assert (found.model_calls, found.total_tokens) == (2, 24)
    assert timeline_of(otlp(model(1, None), model(2, 1, tokens=(50, 1)))).model_calls == 2


def test_unknown_tokens_are_not_zero():
    assert timeline_of(otlp(model(1, None, tokens=(None, None)))).total_tokens is None


def test_inspects_phases_frame_the_agent_and_are_not_classified():
    scoring = (begin("scorers", "scorers"), generate("judge", "scorers", origin="scorer"))
    events = (*scoring, *SOLVING, generate(None, "clerk", origin="tool"), begin("init", "init"))
    found = timeline_of(sample(*events))
    assert (found.root.id, found.root.name) == ("clerk", "main")
    assert [child.id for child in found.root.children] == ["init", "utility-clerk-0", "scorers"]
    assert (found.model_calls, found.utility_calls) == (2, 1)


def test_a_branch_hangs_off_its_parent_and_is_not_demoted():
    fork = {"event": "branch", "span_id": "redo", "from_anchor": "start"}
    events = (generate("m", "clerk", asks=True), begin("redo", "branch", "clerk"), fork)
    found = timeline_of(sample(*SOLVING, *events, generate("again", "redo", "Other.")))
    (branch,) = found.root.branches
    assert (branch.branched_from, branch.utility, found.total_tokens) == ("start", False, 10)


def test_a_solver_with_calls_of_its_own_keeps_them():
    solver = (begin("solvers", "solvers"), begin("own", "solver", "solvers"))
    events = (generate("m", "own", asks=True), call("t", "own"), begin("sub", "agent", "own"))
    found = timeline_of(sample(*solver, *events, generate("s", "sub", "Check.")))
    assert [c.id for c in found.root.calls] == ["m", "t"]
    assert [(child.id, child.utility) for child in found.root.children] == [("sub", True)]


def test_a_chain_10000_deep_gives_json_that_any_parser_reads():
    chain = [agent(n, n - 1) for n in range(1, 10_001)]
    found = timeline_of(otlp(*chain, model(10_001, 10_000)))
    assert json.loads(found.model_dump_json())["root"]["totalTokens"] == 12
    deepest, last_call = list(waterfall(found.root))[-1]
    assert (deepest.depth, deepest.parent_id, last_call.kind) == (9_999, f"{9_999:016x}", "model")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.tuples(st.sampled_from([agent, model, tool, span]), st.integers(0, 12)),
        min_size=1,
        max_size=10,
    )
)
def test_no_call_is_lost_among_cycles_and_orphans(shape):
    spans = [
        model(n, parent, f"Prompt {n % 3}", "charge" if n % 2 else None, tokens=(3**n, 0))
        if make is model
        else make(n, parent, name=f"span {n}")
        for n, (make, parent) in enumerate(shape, 1)
    ]
    drawn = [int(c.id, 16) for _, c in waterfall(timeline_of(otlp(*spans)).root) if c]
    assert sorted(drawn) == [n for n, (make, _) in enumerate(shape, 1) if make in (model, tool)]
