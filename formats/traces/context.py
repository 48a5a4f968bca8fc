"""Whose request a span is part of, and which version served it, under each convention's names."""

from typing import Any

from formats.traces.spans import Row
from formats.traces.values import as_object, as_objects, first, parsed

# Of each, the first that is set stands.
USER = ("user.id", "enduser.id", "langfuse.user.id", "mlflow.trace.user", "userId", "user_id")
SESSION = (
    *("session.id", "gen_ai.conversation.id", "langfuse.session.id", "mlflow.trace.session"),
    *("gcp.vertex.agent.session_id", "sessionId", "session_id", "thread_id", "group_id"),
)
EXPERIMENT = (
    *("tiebreak.experiment", "feature_flag.result.variant", "langfuse.version"),
    *("gen_ai.prompt.version", "llm.prompt_template.version", "traceloop.prompt.version"),
    *("langfuse.observation.prompt.version", "service.version", "langfuse.release"),
)

# What is put before the keys of a caller's own metadata.
_METADATA = (
    *("ai.telemetry.metadata.", "ai.settings.context.", "traceloop.association.properties."),
    *("langfuse.trace.metadata.", "langfuse.observation.metadata.", "langsmith.metadata."),
)
_LANGFUSE = {
    "userId": "user.id",
    "sessionId": "session.id",
    "version": "langfuse.version",
    "release": "langfuse.release",
    "promptVersion": "langfuse.observation.prompt.version",
}


def of_span(row: Row) -> dict[str, Any]:
    """Its attributes, with its metadata and its feature flags among them."""
    if row.format == "otlp":
        return _flags(row.data.get("events")) | _with_metadata(row.data["attributes"])
    if row.format == "langfuse":
        return _of_langfuse(row.data)
    if row.format == "openai-agents":
        return as_object(row.data.get("metadata")) | {"group_id": row.data.get("group_id")}
    return as_object(row.context.get("metadata"))


def of_process(row: Row) -> dict[str, Any]:
    """What was said of all the spans that came with it."""
    if row.format == "langfuse":
        resource = as_object(parsed(row.data.get("metadata"))).get("resourceAttributes")
        return as_object(parsed(resource)) | _of_langfuse(as_object(row.context.get("trace")))
    return as_object(row.context.get("resource"))


def langfuse_trace(trace: Any) -> dict[str, Any]:
    """What is worth keeping of a download's `trace`, which repeats its observations."""
    return {key: value for key in (*_LANGFUSE, "metadata") if (value := as_object(trace).get(key))}


def _with_metadata(attributes: dict[str, Any]) -> dict[str, Any]:
    found = dict(as_object(parsed(attributes.get("metadata"))))  # OpenInference's
    for key, value in attributes.items():
        if key.startswith(_METADATA):
            prefix = next(prefix for prefix in _METADATA if key.startswith(prefix))
            found[key.removeprefix(prefix)] = value
    return found | attributes


def _flags(events: Any) -> dict[str, Any]:
    """Each flag's variant under the flag's key, and the first one's under the usual name too."""
    found: dict[str, Any] = {}
    for event in as_objects(events):
        if event.get("name") in ("feature_flag.evaluation", "feature_flag"):
            fields = as_object(event.get("attributes"))
            variant = first(fields, "feature_flag.result.variant", "feature_flag.variant")
            found.setdefault("feature_flag.result.variant", variant)
            found[str(fields.get("feature_flag.key"))] = variant
    return found


def _of_langfuse(fields: dict[str, Any]) -> dict[str, Any]:
    metadata = as_object(parsed(fields.get("metadata")))
    attributes = _with_metadata(as_object(parsed(metadata.get("attributes"))))
    own = {name: fields[key] for key, name in _LANGFUSE.items() if fields.get(key)}
    return metadata | attributes | own
