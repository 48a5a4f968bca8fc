"""Plays routing.json through smolagents."""

import sys

import routing
import scripted
from openinference.instrumentation.smolagents import SmolagentsInstrumentor
from smolagents import OpenAIModel, ToolCallingAgent, tool

SmolagentsInstrumentor().instrument()
for function in routing.TOOLS:
    function.__doc__ += "\n\nArgs:\n    parcel_id: Which parcel."
agent = ToolCallingAgent(
    [*map(tool, routing.TOOLS)], OpenAIModel("m1"), max_steps=2, verbosity_level=-1
)
routing.play(lambda text, _: agent.run(text))
scripted.save(sys.argv[1])
