"""Plays routing.json through OpenTelemetry's OpenAI instrumentation, which logs its messages."""

import json
import sys

import routing
import scripted
from openai import OpenAI
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import SimpleLogRecordProcessor

logs = LoggerProvider()
logs.add_log_record_processor(
    SimpleLogRecordProcessor(OTLPLogExporter(f"{routing.ADDRESS}/v1/logs"))
)
OpenAIInstrumentor().instrument(logger_provider=logs)
functions = {tool.__name__: tool for tool in routing.TOOLS}
tools = [
    {"type": "function", "function": {"name": name, "description": description}}
    for name, description in routing.SCRIPT["tools"].items()
]


def ask(text, history):
    said = [*(history or []), {"role": "user", "content": text}]
    while True:
        reply = OpenAI().chat.completions.create(model="m1", messages=said, tools=tools)
        said.append((message := reply.choices[0].message).model_dump(exclude_none=True))
        if not message.tool_calls:
            return said
        for call in message.tool_calls:
            result = functions[call.function.name](**json.loads(call.function.arguments))
            said.append({"role": "tool", "tool_call_id": call.id, "content": result})


routing.play(ask)
scripted.save(sys.argv[1])
