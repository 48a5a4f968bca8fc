import gzip

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor

from analytics.figures.summary import summarize
from tests.support.events import SESSION, T0, collision
from tests.support.local import load

PROTOBUF = {"content-type": "application/x-protobuf"}


def log_record(name, **body):
    values = [{"key": key, "value": {"stringValue": value}} for key, value in body.items()]
    return {
        "timeUnixNano": str(T0 * 10**6),
        "eventName": f"dispatcher:{name}",
        "traceId": "0123456789abcdef0123456789abcdef",
        "body": {"kvlistValue": {"values": values}},
        "fieldOfTheFuture": 1,
    }


def test_the_real_exporter_supplies_the_denominator(api):
    exporter = OTLPLogExporter(str(api.base_url.join("/v1/logs")), compression=Compression.Gzip)
    provider = LoggerProvider()
    provider.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    bare = collision(5, "r0")
    lean = {key: bare[key] for key in ("kind", "strategy", "timestamp", "elapsedMs", "requestId")}
    events = [("request:received", {"kind": "request", "requestId": f"r{n}"}) for n in range(4)]
    for n, (name, body) in enumerate([*events, ("collision", lean)]):
        provider.get_logger("typeagent").emit(
            timestamp=(T0 + 10 * n) * 10**6,
            event_name=f"dispatcher:{name}",
            body=body | {"traceId": "ada", "sessionId": SESSION},
        )
    provider.shutdown()
    load(api.workspace, [bare])
    (experiment,) = api.workspace.ask(summarize).experiments
    rate = experiment.points[0].collision_rate
    assert (experiment.id, experiment.events, rate.hits, rate.of) == ("E1.2", 1, 1, 4)


def test_json_is_answered_in_json_with_what_was_rejected(api):
    records = [log_record("request:received", kind="request"), log_record("collision", kind="x")]
    response = api.post(
        "/v1/logs", json={"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}
    )
    assert response.status_code == 200
    assert response.json()["partialSuccess"] == {
        "rejectedLogRecords": "1",
        "errorMessage": "record 2: strategy is missing",
    }
    assert "0123456789abcdef0123456789abcdef" in api.get("/v1/quarantine").text


def test_an_empty_request_is_a_success(api):
    response = api.post("/v1/logs", content=b"", headers=PROTOBUF)
    assert (response.status_code, response.headers["content-type"]) == (
        200,
        "application/x-protobuf",
    )
    assert not ExportLogsServiceResponse.FromString(response.content).HasField("partial_success")
    assert api.post("/v1/logs", json={}).json() == {}


@pytest.mark.parametrize(
    ("content", "headers", "status"),
    [
        (b"\xff\xff", PROTOBUF, 400),
        (gzip.compress(bytes(33 * 2**20), 1), PROTOBUF | {"content-encoding": "gzip"}, 413),
        (b"", {"content-type": "text/html"}, 415),
    ],
    ids=["garbage", "too large", "wrong type"],
)
def test_errors_are_rpc_statuses(api, content, headers, status):
    response = api.post("/v1/logs", content=content, headers=headers)
    assert response.status_code == status
    assert Status.FromString(response.content).message


def test_errors_in_json_are_rpc_statuses_too(api):
    response = api.post("/v1/logs", json={"resourceLogs": 5})
    assert (response.status_code, response.json()["code"]) == (400, 3)
