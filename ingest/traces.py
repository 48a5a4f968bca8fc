"""POST /v1/traces."""

from fastapi import APIRouter, Request, Response
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from formats.traces.records import unpack_json_request, unpack_request
from ingest import otlp
from ingest.http import Uploader

router = APIRouter(tags=["Ingest"])

_TRACES = otlp.Signal(
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
    "rejected_spans",
    unpack_request,
    unpack_json_request,
)


@router.post("/v1/traces", **otlp.OPENAPI)
async def post_traces(request: Request, uploader: Uploader) -> Response:
    """Receive OTLP/HTTP spans. One that was sent before is not stored again."""
    return await otlp.export(_TRACES, request, uploader)
