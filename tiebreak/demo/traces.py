"""Simulated traces for the demo, in the wire shapes of the real producers."""

import json
from random import Random

from formats.times import HOUR_MS
from formats.traces.policy import SCHEMA_VERSION
from tiebreak.demo.traces_agents import Recording, as_openai_agents, as_otlp
from tiebreak.demo.traces_eval import eval_log
from tiebreak.demo.traces_replay import replay_run, second_replay_run

RETRY_POLICY = {
    "schema_version": SCHEMA_VERSION,
    "tools": {
        "lookup_order": {"side_effect": False},
        "check_policy": {"side_effect": False},
        "run_tests": {"side_effect": False},
        "issue_refund": {"side_effect": True, "identity_fields": ["order_id"]},
    },
}

_SUPPORT = (
    "You are a support agent for an online shop.\n"
    "Look the order up first. Refund an order that arrived damaged, if the policy allows it."
)
_CHECKER = "You check refunds against the returns policy."
_ISSUED = '{"status": "issued"}'
_RULES = {
    "damage": "Damage in transit is refunded in full.\nNo photo is needed under $100.",
    "time limits": "A claim must be made within 30 days of delivery.",
}


def files(start_ms: int) -> dict[str, bytes]:
    """File name to content. Everything in them happens within six hours of `start_ms`."""
    random = Random(start_ms)

    def ticket(hours: float, order: str, refund: str | None) -> Recording:
        return _ticket(Recording(random, start_ms + int(hours * HOUR_MS)), order, refund)

    documents = {
        "replay-run.json": replay_run(start_ms),
        "replay-recheck.json": second_replay_run(start_ms + 5 * HOUR_MS),
        "returns-quiz.json": eval_log(start_ms + 3 * HOUR_MS),
        "refund.json": as_otlp(ticket(1, "B-2041", _ISSUED)),
        # The gateway times out, and the ticket is run again: nothing says the first did not pay.
        "risky-attempt-1.json": as_openai_agents(ticket(2, "B-2077", None)),
        "risky-attempt-2.json": as_otlp(ticket(2.1, "B-2077", _ISSUED)),
        # The same, but here the gateway recognises the repeat.
        "safe-attempt-1.json": as_otlp(ticket(4, "B-2102", None)),
        "safe-attempt-2.json": as_otlp(ticket(4.1, "B-2102", '{"status": "already_processed"}')),
    }
    return {name: json.dumps(document).encode() for name, document in documents.items()}


def long_runs(start_ms: int) -> dict[str, bytes]:
    """Two that take searching, folding and zooming to read. They end within an hour."""
    random = Random(f"long runs {start_ms}")
    runs = {
        "nightly-refunds.json": _nightly_refunds(Recording(random, start_ms)),
        "fix-the-tests.json": _fix_the_tests(Recording(random, start_ms + HOUR_MS // 2)),
    }
    return {name: json.dumps(as_otlp(run)).encode() for name, run in runs.items()}


def _ticket(trace: Recording, order: str, refund: str | None) -> Recording:
    """A support agent's run. Without a result, its refund times out."""
    complaint = f"Order {order} arrived damaged: the box was crushed and two mugs are broken."
    with trace.agent("support_agent", _SUPPORT, complaint):
        trace.aside(_SUPPORT, "ping", "", max_tokens=1)
        _look_up(trace, order)
        trace.aside("Write a short title for this ticket.", complaint, "Broken mugs")
        with trace.agent("policy_checker", _CHECKER, f"May order {order} be refunded?"):
            for section, rule in _RULES.items():
                trace.use("check_policy", {"section": section}, json.dumps({"rule": rule}))
            trace.answer("Yes. It was damaged in transit, and delivered three days ago.")
        _refund(trace, order, refund, "The policy allows a full refund.")
        trace.answer(
            "I am sorry about the mugs.\n\nYour $42.50 will be back on your card within five days."
            if refund
            else "I could not reach our payment provider. I will try again in a few minutes."
        )
    return trace


def _nightly_refunds(trace: Recording) -> Recording:
    """Among 120 orders, one lookup is slow and one refund is repeated after a timeout."""
    with trace.agent("nightly_refunds", _SUPPORT, "Refund every order in today's damage report."):
        for number in range(120):
            order = f"C-{3000 + number}"
            with trace.agent(f"order {order}", _SUPPORT, f"Refund order {order}."):
                _look_up(trace, order, ms=21_000 if number == 37 else 0)
                if number == 88:
                    _refund(trace, order, None)
                _refund(trace, order, _ISSUED, "That timed out. Trying again." * (number == 88))
        trace.answer("All 120 orders were refunded.")
    return trace


def _fix_the_tests(trace: Recording) -> Recording:
    """The agent itself fails, though none of its calls does."""
    passed = [f"tests/test_cart.py::test_total[{items} items] PASSED" for items in range(40)]
    failed = ["tests/test_cart.py::test_rounding FAILED", "", "    assert 42.49 == 42.5"]
    output = "\n".join((*passed, *failed, "", "1 failed, 40 passed"))
    prompt, gave_up = "You fix failing tests.", "MaxTurnsExceeded: no answer after 4 turns"
    with trace.agent("coding_agent", prompt, "Make the cart's tests pass.", gave_up):
        for _ in range(4):
            trace.use("run_tests", {"command": "pytest -v"}, output, "I will run them again.", 2400)
    return trace


def _look_up(trace: Recording, order: str, ms: int = 0) -> None:
    found = {"status": "delivered", "total": 42.5, "items": [{"name": "Mug", "count": 4}]}
    trace.use("lookup_order", {"order_id": order}, json.dumps(found), ms=ms)


def _refund(trace: Recording, order: str, result: str | None, saying: str = "") -> None:
    trace.use("issue_refund", {"order_id": order, "amount": 42.5}, result, saying)
