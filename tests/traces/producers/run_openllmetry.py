"""Plays script.json through OpenLLMetry's decorators and its OpenAI instrumentation."""

import os
import sys
from contextlib import suppress

import scripted

os.environ |= {"TRACELOOP_TELEMETRY": "false", "TRACELOOP_METRICS_ENABLED": "false"}

from openai import OpenAI
from traceloop.sdk import Traceloop
from traceloop.sdk.decorators import agent, tool
from traceloop.sdk.instruments import Instruments

address = scripted.serve()
Traceloop.init("depot", address, disable_batch=True, instruments={Instruments.OPENAI})
tools = {each.__name__: tool()(each) for each in (scripted.book_courier, scripted.print_label)}


@agent(name="depot")
def run():
    scripted.converse(OpenAI(base_url=f"{address}/v1", api_key="none"), tools)


with suppress(RuntimeError):
    run()
scripted.save(sys.argv[1])
