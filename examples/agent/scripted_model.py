"""Stands in for a language model, so that the example needs no key and always ends the same way.

It calls the tool whose description shares the most words with the request.
"""

import re

from pydantic_ai import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel


def words(text):
    return set(re.findall(r"\w{4,}", text.lower())) - {"that", "will"}


def answer(messages, info):
    last = messages[-1].parts[-1]
    if last.part_kind == "user-prompt":
        shared = {
            t.name: len(words(t.description) & words(last.content)) for t in info.function_tools
        }
        if any(shared.values()):
            return ModelResponse([ToolCallPart(max(shared, key=shared.get), {})])
    return ModelResponse([TextPart("Is there anything else?")])


MODEL = FunctionModel(answer, model_name="scripted")
