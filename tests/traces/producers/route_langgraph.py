"""Plays routing.json through LangGraph, with OpenInference on LangChain and on OpenAI at once."""

import sys

import routing
import scripted
from langchain.agents import create_agent
from openinference.instrumentation.langchain import LangChainInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor

LangChainInstrumentor().instrument()
OpenAIInstrumentor().instrument()
agent = create_agent("openai:m1", routing.TOOLS, system_prompt=routing.SCRIPT["system"])


def ask(text, history):
    return agent.invoke({"messages": [*(history or []), ("user", text)]})["messages"]


routing.play(ask)
scripted.save(sys.argv[1])
