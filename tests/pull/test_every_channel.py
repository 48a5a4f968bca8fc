"""The real capture by shipper, OTLP and pull together."""

from itertools import permutations

import pytest
from bson import json_util

pytestmark = pytest.mark.interop

EXPORT, LOGS = "dispatcherlogs.mongo.jsonl", "otlp-logs.pb"


@pytest.mark.parametrize("order", list(permutations(["ship", "otlp", "pull"])), ids="-".join)
def test_any_order_gives_the_figures_of_an_import(
    api, cli, standalone, shared_data, tmp_path, monkeypatch, order
):
    capture = shared_data / "typeagent"
    standalone.write(map(json_util.loads, (capture / EXPORT).read_bytes().splitlines()))
    # TypeAgent's exporter sends its bodies chunked.
    chunks, protobuf = iter([(capture / LOGS).read_bytes()]), "application/x-protobuf"
    deliver = {
        "ship": lambda: cli("ship", capture / "testers", "--to", api.base_url, "--once").code == 0,
        "otlp": lambda: (
            api.post("/v1/logs", content=chunks, headers={"content-type": protobuf}).is_success
        ),
        "pull": lambda: cli("pull", standalone.address, "--once").code == 0,
    }
    for channel in order:
        assert deliver[channel]()
        api.workspace.refresh()
    delivered = api.get("/v1/experiments").json()["experiments"]
    assert sum(each["events"] for each in delivered) == 141

    monkeypatch.setenv("TIEBREAK_HOME", str(tmp_path / "imported"))
    assert cli("import", capture / "testers", capture / EXPORT, capture / LOGS).code == 0
    assert cli("summary", "--json").json["experiments"] == delivered
