"""OTLP spans until they can be queried, beside Arize Phoenix on SQLite."""

import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from random import Random

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from benchmarks.measuring import faster, note, peak_memory, seconds_of
from benchmarks.ours import Client, wait_until_idle
from tests.support.processes import eventually, free_port, running, service_process

SPANS, SPANS_A_TRACE, WARM_UP = 10_000, 5, 500
_BATCH = 500  # about the SDK's default
_PROTOBUF = "application/x-protobuf"


def _requests() -> list[bytes]:
    """Agent runs as OpenInference records them: two model calls and two tool calls in each."""
    exporter, provider, random = InMemorySpanExporter(), TracerProvider(), Random(1)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    start = provider.get_tracer("simulated").start_as_current_span
    for _ in range((WARM_UP + SPANS) // SPANS_A_TRACE):
        order = json.dumps({"order_id": f"B-{random.randrange(10**9)}"})
        with start("support", attributes={"openinference.span.kind": "AGENT"}):
            for tool in ("lookup_order", "issue_refund"):
                with start("chat", attributes=_model_call(tool, order)):
                    pass
                call = {"tool.name": tool, "input.value": order, "output.value": '{"status": "ok"}'}
                with start(tool, attributes={"openinference.span.kind": "TOOL", **call}):
                    pass
    spans = exporter.get_finished_spans()
    batches = (spans[n : n + _BATCH] for n in range(0, len(spans), _BATCH))
    return [encode_spans(batch).SerializeToString() for batch in batches]


def _model_call(tool: str, order: str) -> dict[str, str | int]:
    messages = [
        {"role": "system", "content": "You are a support agent. Refund damaged orders. " * 5},
        {"role": "user", "content": f"My parcel arrived crushed. It is {order}"},
    ]
    asked = "llm.output_messages.0.message.tool_calls.0.tool_call.function"
    return {
        "openinference.span.kind": "LLM",
        "llm.model_name": "simulated",
        "input.value": json.dumps({"messages": messages}),
        **{
            f"llm.input_messages.{n}.message.{field}": text
            for n, message in enumerate(messages)
            for field, text in message.items()
        },
        f"{asked}.name": tool,
        f"{asked}.arguments": order,
        "llm.token_count.prompt": 120,
        "llm.token_count.completion": 18,
    }


def _until_stored(
    pid: int, client: Client, requests: list[bytes], stored: Callable[[], int]
) -> float:
    """The first request warms up, and is not timed. Nor is what a server does on starting."""

    def send(batches: list[bytes], total: int) -> None:
        for batch in batches:
            client.call("/v1/traces", batch, _PROTOBUF)
        while stored() < total:
            time.sleep(0.02)

    send(requests[:1], WARM_UP)
    wait_until_idle(pid)
    return seconds_of(lambda: send(requests[1:], WARM_UP + SPANS))


def _tiebreak(folder: Path, requests: list[bytes]) -> tuple[float, float]:
    with (
        service_process(folder, refresh_seconds=5) as service,
        peak_memory(service.process.pid) as memory,
    ):
        client = Client(service.base_url.port)

        def listed() -> int:
            return SPANS_A_TRACE * int(json.loads(client.call("/v1/traces?limit=1"))["total"])

        seconds = _until_stored(service.process.pid, client, requests, listed)
    return seconds, memory.value


def _phoenix(program: Path, folder: Path, requests: list[bytes]) -> tuple[float, float]:
    folder.mkdir()
    port = free_port()
    settings = {
        "HOST": "127.0.0.1",
        "PORT": port,
        "GRPC_PORT": free_port(),
        "WORKING_DIR": folder,
        "ALLOW_EXTERNAL_RESOURCES": "false",
        "TELEMETRY_ENABLED": "false",
    }
    env = os.environ | {f"PHOENIX_{name}": str(value) for name, value in settings.items()}

    def is_up() -> bool:
        with suppress(OSError):
            return bool(Client(port).call("/healthz"))
        return False

    def rows() -> int:  # it acknowledges before it stores
        with closing(sqlite3.connect(folder / "phoenix.db", timeout=60)) as db:
            return int(db.execute("SELECT count(*) FROM spans").fetchone()[0])

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        running([program, "serve"], env=env, **quiet) as process,
        peak_memory(process.pid) as memory,
    ):
        eventually(is_up, 180)
        seconds = _until_stored(process.pid, Client(port), requests, rows)
    return seconds, memory.value


def compare(folder: Path, phoenix: Path) -> None:
    requests = _requests()
    mine, my_memory = _tiebreak(folder / "spans", requests)
    theirs, their_memory = _phoenix(phoenix, folder / "phoenix", requests)
    faster(f"{SPANS:,} OTLP spans until they can be queried", mine, "Phoenix", theirs, 100)
    note("Peak memory of that", f"{my_memory:,.0f} MB", f"Phoenix: {their_memory:,.0f} MB")
