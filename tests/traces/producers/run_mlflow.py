"""Plays script.json through MLflow's decorator and its OpenAI autologging."""

import os
import sys
from contextlib import suppress

import scripted

address = scripted.serve()
os.environ |= {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{address}/v1/traces",
    "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
}

import mlflow  # noqa: E402
from mlflow.tracing.provider import provider  # noqa: E402
from openai import OpenAI  # noqa: E402

mlflow.openai.autolog()
traced = (scripted.book_courier, scripted.print_label)
tools = {each.__name__: mlflow.trace(each, span_type="TOOL") for each in traced}


@mlflow.trace(name="depot", span_type="AGENT")
def run():
    scripted.converse(OpenAI(base_url=f"{address}/v1", api_key="none"), tools)


with suppress(RuntimeError):
    run()
provider.get().force_flush()
scripted.save(sys.argv[1])
