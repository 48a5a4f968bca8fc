"""A shop's assistant, traced with OpenTelemetry, that answers each request in requests.csv.

agent.py VERSION FILE writes its traces to a file. Without one, they go to an OTLP endpoint.
"""

import csv
import sys
from pathlib import Path

from opentelemetry import trace
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent, Tool
from scripted_model import MODEL

version, *file = sys.argv[1:]

REFUND = {
    "before": "Refund an order.",
    "after": "Refund an order: give the money back for goods that are broken, damaged or wrong.",
}
DESCRIPTIONS = {
    "track_order": "Say where a parcel or an order is, and when it will arrive.",
    "cancel_order": "Cancel or stop an order that has not shipped.",
    "refund_order": REFUND[version],
}

if file:
    Path(file[0]).unlink(missing_ok=True)  # the exporter appends
exporter = FileSpanExporter(file[0]) if file else OTLPSpanExporter()
provider = TracerProvider(resource=Resource.create({"service.version": version}))
provider.add_span_processor(BatchSpanProcessor(exporter))
trace.set_tracer_provider(provider)
Agent.instrument_all()

tools = [Tool(lambda: "Done.", name=name, description=text) for name, text in DESCRIPTIONS.items()]
agent = Agent(MODEL, name="shop", instructions="You help a shop's customers.", tools=tools)

with Path(__file__).with_name("requests.csv").open(encoding="utf-8") as requests:
    for request in csv.DictReader(requests):
        agent.run_sync(request["text"])
provider.shutdown()
