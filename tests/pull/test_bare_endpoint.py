from ingest.pull.puller import open_source


def test_typeagents_own_cosmos_setting_is_a_source():
    endpoint = "https://127.0.0.1:8081/"
    bare, whole = (
        open_source(address, None, "dispatcherlogs")
        for address in (endpoint, f"AccountEndpoint={endpoint}")
    )
    assert bare.location == whole.location
    assert "127.0.0.1:8081/telemetrydb/dispatcherlogs" in bare.location
