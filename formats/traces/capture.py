"""The setting that makes each producer record what is said."""

from formats.traces.spans import Span
from formats.traces.values import as_object

_GENAI = (
    "Set `OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY` and "
    "`OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental`. If the messages go out as OTLP "
    "logs, send those to `/v1/logs`."
)
_ADK = (
    "Set `ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true` and "
    "`OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY`."
)
_VERCEL = "Set `recordInputs` and `recordOutputs` in the call's telemetry settings."
_OPENLLMETRY = "Set `TRACELOOP_TRACE_CONTENT=true`."
_OPENAI_RESPONSES = (
    "The SDK exports no content for the Responses API. Trace it with OpenInference, or use Chat "
    "Completions with `trace_include_sensitive_data=True`."
)
_BY_SOURCE = {
    "adk": _ADK,
    "claude-code": "Set `OTEL_LOG_USER_PROMPTS=1` and `OTEL_LOG_TOOL_DETAILS=1`.",
    "inspect": "Import the whole log again.",
    "langfuse": (
        "Set `capture_input` and `capture_output`, and export with "
        "`fields=core,basic,io,model,usage,metadata`."
    ),
    "mlflow": "Call the span's `set_inputs` and `set_outputs`, or use `autolog`.",
    "openai-agents": "Set `trace_include_sensitive_data=True` in the run's `RunConfig`.",
    "openinference": (
        "Unset `OPENINFERENCE_HIDE_INPUTS`, `OPENINFERENCE_HIDE_OUTPUTS` and the other "
        "`OPENINFERENCE_HIDE_*` variables, and any such setting of the agent's SDK."
    ),
    "openllmetry": _OPENLLMETRY,
    "vercel": _VERCEL,
}
# These write plain GenAI, and have a setting of their own.
_BY_SCOPE = {
    "pydantic-ai": "Set `include_content=True` in Pydantic AI's `InstrumentationSettings`.",
    "gcp.vertex.agent": _ADK,
    "gen_ai": _VERCEL,
    "opentelemetry.instrumentation.openai.v1": _OPENLLMETRY,
    "opentelemetry.instrumentation.langchain": _OPENLLMETRY,
}


def how_to_record(span: Span) -> str:
    """A sentence, with its code in backticks."""
    if (span.source, span.name) == ("openai-agents", "response"):
        return _OPENAI_RESPONSES
    scope = as_object(span.row and span.row.context.get("scope")).get("name")
    return _BY_SOURCE.get(span.source) or _BY_SCOPE.get(str(scope), _GENAI)
