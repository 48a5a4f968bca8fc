"""Simulated traces for the demo, in the wire shapes of the real producers."""

import json
from random import Random

from formats.times import HOUR_MS
from formats.traces.policy import SCHEMA_VERSION
from tiebreak.demo.traces_agents import Recording, as_openai_agents, as_otlp
from tiebreak.demo.traces_replay import replay_run

RETRY_POLICY = {
    "schema_version": SCHEMA_VERSION,
    "tools": {
        "lookup_order": {"side_effect": False},
        "check_policy": {"side_effect": False},
        "issue_refund": {"side_effect": True, "identity_fields": ["order_id"]},
    },
}

_SUPPORT = "You are a support agent. Refund orders that arrived damaged."


def files(start_ms: int) -> dict[str, bytes]:
    """File name to content. Everything in them happens within six hours of `start_ms`."""
    random = Random(start_ms)

    def ticket(hours: float, order: str, refund: str | None) -> Recording:
        return _ticket(Recording(random, start_ms + int(hours * HOUR_MS)), order, refund)

    issued = '{"status": "issued"}'
    documents = {
        "replay-run.json": replay_run(start_ms),
        "refund.json": as_otlp(ticket(1, "B-2041", issued)),
        # The gateway times out, and the ticket is run again: nothing says the first did not pay.
        "risky-attempt-1.json": as_openai_agents(ticket(2, "B-2077", None)),
        "risky-attempt-2.json": as_otlp(ticket(2.1, "B-2077", issued)),
        # The same, but here the gateway recognises the repeat.
        "safe-attempt-1.json": as_otlp(ticket(4, "B-2102", None)),
        "safe-attempt-2.json": as_otlp(ticket(4.1, "B-2102", '{"status": "already_processed"}')),
    }
    return {name: json.dumps(document).encode() for name, document in documents.items()}


def _ticket(trace: Recording, order: str, refund: str | None) -> Recording:
    """A support agent's run. Without a result, its refund times out."""
    with trace.agent("support_agent"):
        trace.model(_SUPPORT, "ping", max_tokens=1)
        trace.model(_SUPPORT, f"Order {order} arrived damaged.", asks="lookup_order")
        trace.tool("lookup_order", {"order_id": order}, '{"status": "delivered", "total": 42.5}')
        trace.model("Write a short title for this ticket.", f"Order {order} arrived damaged.")
        with trace.agent("policy_checker"):
            checker = "You check refunds against the returns policy."
            for section in ("damage", "time limits"):
                trace.model(checker, "May this order be refunded?", asks="check_policy")
                trace.tool("check_policy", {"section": section}, '{"allowed": true}')
            trace.model(checker, "May this order be refunded?")
        trace.model(_SUPPORT, "The policy allows it.", asks="issue_refund")
        trace.tool("issue_refund", {"order_id": order, "amount": 42.5}, refund)
        trace.model(_SUPPORT, "Tell the customer what happened.")
    return trace
