"""What the Python producers share: the script, its tools, a model, and a file of spans."""

import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

HERE = Path(__file__).parent
SCRIPT = json.loads((HERE / "script.json").read_text())

_turns = iter(SCRIPT["turns"])
_received = ExportTraceServiceRequest()


def book_courier(parcel_id: str) -> dict:
    return SCRIPT["result"]


def print_label(parcel_id: str) -> dict:
    raise RuntimeError(SCRIPT["error"])


def _completion(turn):
    function = {"name": turn["tool"], "arguments": json.dumps(SCRIPT["arguments"])}
    calls = [{"id": turn["id"], "type": "function", "function": function}]
    message = {"role": "assistant", "content": turn["text"], "tool_calls": calls}
    sent, got = turn["tokens"]
    return {
        "id": f"reply-{turn['id']}",
        "object": "chat.completion",
        "model": "m1",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": sent, "completion_tokens": got, "total_tokens": sent + got},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, reply = self.rfile.read(int(self.headers["Content-Length"])), b""
        if self.path == "/v1/traces":
            _received.MergeFromString(body)
        elif self.path == "/v1/chat/completions":
            reply = json.dumps(_completion(next(_turns))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(reply)


def serve():
    """The address of an OpenAI-style model and an OTLP receiver, on loopback."""
    server = HTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def converse(client, tools):
    """An agent's loop. It ends when the last tool raises."""
    messages = [{"role": role, "content": SCRIPT[role]} for role in ("system", "user")]
    while True:
        message = client.chat.completions.create(model="m1", messages=messages).choices[0].message
        (call,) = message.tool_calls
        result = tools[call.function.name](**json.loads(call.function.arguments))
        messages = [
            *messages,
            message.model_dump(exclude_none=True),
            {"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)},
        ]


def save(name):
    """What was received, less what describes this machine."""
    for resource_spans in _received.resource_spans:
        resource_spans.ClearField("resource")
    text = re.sub(r'File \\"[^"]*/', r'File \\"', MessageToJson(_received, indent=None))
    (HERE / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
