"""POST /v1/logs."""

from fastapi import APIRouter, Request, Response
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import (
    ExportLogsServiceRequest,
    ExportLogsServiceResponse,
)

from formats.typeagent.otlp_logs import log_entries, unpack_logs
from ingest import otlp
from ingest.http import Uploader

router = APIRouter(tags=["Ingest"])

_LOGS = otlp.Signal(
    ExportLogsServiceRequest,
    ExportLogsServiceResponse,
    "rejected_log_records",
    log_entries,
    unpack_logs,
)


@router.post("/v1/logs", **otlp.OPENAPI)
async def post_logs(request: Request, uploader: Uploader) -> Response:
    """Receive OTLP/HTTP logs, as TypeAgent's own exporter sends them."""
    return await otlp.export(_LOGS, request, uploader)
