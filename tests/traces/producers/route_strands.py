"""Plays routing.json through Strands Agents."""

import sys

import routing
import scripted
from strands import Agent, tool
from strands.models.openai import OpenAIModel


def ask(text, history):
    agent = Agent(
        OpenAIModel(model_id="m1", stream=False),
        messages=history,
        system_prompt=routing.SCRIPT["system"],
        tools=[tool(function) for function in routing.TOOLS],
        callback_handler=None,
    )
    agent(text)
    return agent.messages


routing.play(ask)
scripted.save(sys.argv[1])
