"""What early Inspect logs lack: spans, which came in 2025, and events, which came in 2024."""

from typing import Any

from formats.traces.values import as_object, as_objects


class Steps:
    """Before spans, a pair of `step` events enclosed each solver and scorer."""

    def __init__(self, events: list[dict[str, Any]]) -> None:
        self._has_spans = any(event.get("event") == "span_begin" for event in events)
        self._open: list[str] = []

    def place(self, span_id: str, event: dict[str, Any]) -> dict[str, Any]:
        """What the context of each event's row says of its place. Call it in the log's order."""
        place: dict[str, Any] = {"parent": self._open[-1]} if self._open else {}
        if event.get("event") != "step" or self._has_spans:
            return place
        if event.get("action") == "begin":
            self._open.append(span_id)
            return place | {"opens": True}
        del self._open[-1:]
        return place


def events_from_messages(sample: dict[str, Any], created: str | None) -> list[dict[str, Any]]:
    """The calls that a sample's messages prove. Only the last one's tokens were kept."""
    said, output = as_objects(sample.get("messages")), as_object(sample.get("output"))
    asked: dict[str, dict[str, Any]] = {}
    events: list[dict[str, Any]] = []
    last: dict[str, Any] = {}
    for index, message in enumerate(said):
        if message.get("source") == "input":
            continue
        if message.get("role") == "assistant":
            asked = {str(call.get("id")): call for call in as_objects(message.get("tool_calls"))}
            last = {"choices": [{"message": message}]}
            call = {"model": output.get("model"), "input_refs": [[0, index]], "output": last}
            events.append(call | {"event": "model"})
        elif message.get("role") == "tool":
            call = asked.get(
                str(message.get("tool_call_id")), {"function": message.get("function")}
            )
            error = message.get("error") or message.get("tool_error")
            events.append(
                call | {"event": "tool", "result": message.get("content"), "error": error}
            )
    last["usage"] = output.get("usage")
    if sample.get("error"):
        events.append({"event": "error", "error": sample["error"]})
    # The sample's id tells samples with the same messages apart.
    common = {"timestamp": created, "sample": [sample.get("id"), sample.get("epoch")]}
    return [event | common for event in events]
