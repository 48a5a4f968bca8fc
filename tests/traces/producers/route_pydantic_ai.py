"""Plays routing.json through Pydantic AI, with or without its content."""

import sys

import routing
import scripted
from pydantic_ai import Agent, InstrumentationSettings

Agent.instrument_all(InstrumentationSettings(include_content="content-off" not in sys.argv[1]))
agent = Agent("openai-chat:m1", instructions=routing.SCRIPT["system"], tools=routing.TOOLS)
routing.play(lambda text, history: agent.run_sync(text, message_history=history).all_messages())
scripted.save(sys.argv[1])
