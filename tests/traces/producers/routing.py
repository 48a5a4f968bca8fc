"""What the producers of routing turns share: routing.json, its tools, and a model that plays it.

The first three requests are one conversation. Then a tool raises, and at last the model fails.
"""

import json
import os
from contextlib import suppress

import scripted
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

SCRIPT = json.loads((scripted.HERE / "routing.json").read_text())


def book_courier(parcel_id: str) -> str:
    return "booked"


def track_parcel(parcel_id: str) -> str:
    return "in Leeds"


def print_label(parcel_id: str) -> str:
    raise RuntimeError("printer jammed")


TOOLS = [book_courier, track_parcel, print_label]
for tool in TOOLS:
    tool.__doc__ = SCRIPT["tools"][tool.__name__]


def _answer(request):
    """By the last message. A tool's result gets a reply in words."""
    last = json.dumps(request["messages"][-1]["content"])
    names = next((names for text, names in SCRIPT["requests"].items() if text in last), [])
    if names is None:
        return None
    offered = [tool["function"]["name"] for tool in request.get("tools", [])]
    calls = [(name, {"parcel_id": "P-7"}) for name in names]
    if "transfer_to_labels" in offered and names == ["print_label"]:
        calls = [("transfer_to_labels", {})]
    if "final_answer" in offered and not names:
        calls = [("final_answer", {"answer": "Done."})]
    ids = (f"call-{len(request['messages'])}-{n}" for n in range(len(calls)))
    return scripted.completion(
        None if calls else "Done.",
        [(id_, *call) for id_, call in zip(ids, calls, strict=True)],
        (100, 20),
    )


ADDRESS = scripted.serve(_answer)
os.environ |= {"OPENAI_BASE_URL": f"{ADDRESS}/v1", "OPENAI_API_KEY": "none"}
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{ADDRESS}/v1/traces")))
trace.set_tracer_provider(provider)


def play(ask):
    """`ask(text, history)` gives the history after it. Each request gets a span that names who."""
    history = None
    person = {"user.id": SCRIPT["user"], "session.id": SCRIPT["session"]}
    for number, text in enumerate(SCRIPT["requests"]):
        request = trace.get_tracer("depot").start_as_current_span("request", attributes=person)
        with suppress(Exception), request:
            history = ask(text, history if number < 3 else None)
