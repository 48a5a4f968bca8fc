"""What the Python producers share: the script, its tools, a model, and a file of spans."""

import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

HERE = Path(__file__).parent
SCRIPT = json.loads((HERE / "script.json").read_text())

_REFUSAL = {"error": {"message": "the model is down"}}
_turns = iter(SCRIPT["turns"])
_spans, _logs = ExportTraceServiceRequest(), ExportLogsServiceRequest()


def book_courier(parcel_id: str) -> dict:
    return SCRIPT["result"]


def print_label(parcel_id: str) -> dict:
    raise RuntimeError(SCRIPT["error"])


def completion(text, calls, tokens):
    """Each call is its id, its tool's name and its arguments."""
    asked = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for id_, name, given in calls
    ]
    message = {"role": "assistant", "content": text, "tool_calls": asked or None}
    reason, (sent, got) = "tool_calls" if calls else "stop", tokens
    return {
        "id": f"reply-{calls[0][0] if calls else 'last'}",
        "object": "chat.completion",
        "created": 1,
        "model": "m1",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": sent, "completion_tokens": got, "total_tokens": sent + got},
    }


def _next_turn(_request):
    turn = next(_turns)
    return completion(
        turn["text"], [(turn["id"], turn["tool"], SCRIPT["arguments"])], turn["tokens"]
    )


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, reply = self.rfile.read(int(self.headers["Content-Length"])), {}
        if self.path == "/v1/chat/completions":
            reply = self.server.answer(json.loads(body))
        else:
            (_logs if self.path == "/v1/logs" else _spans).MergeFromString(body)
        self.send_response(400 if reply is None else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b"" if reply == {} else json.dumps(reply or _REFUSAL).encode())

    def log_message(self, *_):
        pass


def serve(answer=_next_turn):
    """The address of an OpenAI-style model and an OTLP receiver, on loopback."""
    server = HTTPServer(("127.0.0.1", 0), _Handler)
    server.answer = answer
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


def save(name, text=None):
    """This text or else what was received, a request a line, less what describes this machine."""
    for batch in (*_spans.resource_spans, *_logs.resource_logs):
        batch.ClearField("resource")
    requests = (MessageToJson(sent, indent=None) for sent in (_spans, _logs) if sent.ByteSize())
    text = re.sub(
        r'File \\+"[^"]*/', lambda path: path[0].partition("/")[0], text or "\n".join(requests)
    )
    (HERE / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
