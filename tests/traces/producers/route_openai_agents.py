"""Plays routing.json through the OpenAI Agents SDK, where labels are another agent's work.

Its traces go through OpenInference, or are saved as its own exporter would send them.
"""

import json
import sys

import agents
import routing
import scripted
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from routing import SCRIPT

items = []


class Exporter:
    def export(self, batch):
        items.extend(item.export() for item in batch)


name = sys.argv[1]
processor = agents.tracing.processors.BatchTraceProcessor(Exporter())
agents.set_trace_processors([processor])
if "openinference" in name:
    OpenAIAgentsInstrumentor().instrument()
agents.set_default_openai_api("chat_completions")
*tools, print_label = map(agents.function_tool, routing.TOOLS)
labels = agents.Agent("Labels", instructions="You print labels.", model="m1", tools=[print_label])
depot = agents.Agent(
    "Depot", instructions=SCRIPT["system"], model="m1", tools=tools, handoffs=[labels]
)
config = agents.RunConfig(
    group_id=SCRIPT["session"],
    trace_metadata={"user_id": SCRIPT["user"]},
    trace_include_sensitive_data="content-off" not in name,
)


def ask(text, history):
    said = [*(history or []), {"role": "user", "content": text}]
    return agents.Runner.run_sync(depot, said, run_config=config).to_input_list()


routing.play(ask)
processor.force_flush()
scripted.save(name, json.dumps({"data": items}) if items else None)
