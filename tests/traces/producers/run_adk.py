"""Plays script.json through a Google ADK agent."""

import asyncio
import sys
from contextlib import suppress

import scripted
from google.adk import Agent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from scripted import SCRIPT

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{scripted.serve()}/v1/traces")))
trace.set_tracer_provider(provider)
turns = iter(SCRIPT["turns"])


class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        turn = next(turns)
        call = types.FunctionCall(id=turn["id"], name=turn["tool"], args=SCRIPT["arguments"])
        parts = [types.Part(text=turn["text"]), types.Part(function_call=call)]
        sent, got = turn["tokens"]
        usage = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=sent, candidates_token_count=got, total_token_count=sent + got
        )
        yield LlmResponse(content=types.Content(role="model", parts=parts), usage_metadata=usage)


tools = [scripted.book_courier, scripted.print_label]
agent = Agent(name="depot", model=Scripted(model="m1"), instruction=SCRIPT["system"], tools=tools)
with suppress(RuntimeError):
    asyncio.run(InMemoryRunner(agent).run_debug(SCRIPT["user"], quiet=True))
scripted.save(sys.argv[1])
