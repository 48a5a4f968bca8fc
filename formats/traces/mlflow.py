"""MLflow Tracing's `mlflow.*` attributes, each of which is JSON, even a plain string."""

from typing import Any

from formats.traces import chat
from formats.traces.spans import Kind, Span
from formats.traces.values import as_cost, as_object, as_text, captured, first, parsed

_KINDS = {"AGENT": Kind.AGENT, "CHAT_MODEL": Kind.MODEL, "LLM": Kind.MODEL, "TOOL": Kind.TOOL}


def read_attributes(span: Span, attributes: dict[str, Any]) -> None:
    if "mlflow.spanType" not in attributes:
        return
    span.source = "mlflow"
    span.kind = _KINDS.get(str(parsed(attributes["mlflow.spanType"])).upper(), Kind.STEP)
    inputs, outputs = attributes.get("mlflow.spanInputs"), attributes.get("mlflow.spanOutputs")
    if span.kind is Kind.TOOL:
        span.arguments, span.result = _value(inputs), _value(outputs)
    elif span.kind is Kind.MODEL:
        span.model = as_text(parsed(first(attributes, "mlflow.llm.model", "model")))
        chat.read_usage(span, parsed(attributes.get("mlflow.chat.tokenUsage")))
        span.request = span.settings = inputs
        span.offered, span.reply = attributes.get("mlflow.chat.tools") or inputs, outputs
        span.cost = as_cost(as_object(parsed(attributes.get("mlflow.llm.cost"))).get("total_cost"))


def _value(text: Any) -> Any:
    value = parsed(text)
    return captured(value if value is None or isinstance(value, str) else text)
