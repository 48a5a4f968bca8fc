"""The mirror on loopback servers, with made-up credentials."""

import os
import socket
import subprocess

import pytest
from deltalake import DeltaTable

from tests.mirror.onelake import onelake
from tests.mirror.reading import assert_mirrors, files, holds, listed, said, three_days
from tests.support.local import ingest, load, service
from tests.support.processes import eventually, free_port, program, running


def sign_in(monkeypatch, cloud, port, **settings):
    for name in [name for name in os.environ if name.startswith(cloud)]:
        monkeypatch.delenv(name)
    settings |= {"ENDPOINT": f"http://127.0.0.1:{port}", "ALLOW_HTTP": "true"}
    for name, value in settings.items():
        monkeypatch.setenv(f"{cloud}_{name}", value)


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """Gives the folder in which the server keeps the mirror."""
    (bucket := tmp_path / "s3" / "bucket").mkdir(parents=True)
    port = free_port()
    keys = {"ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": "secret", "REGION": "us-east-1"}
    # The SDK's own name for the endpoint, and its switch for asking a cloud's metadata service.
    sdk = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "EC2_METADATA_DISABLED": "true"}
    sign_in(monkeypatch, "AWS", port, **keys, **sdk)
    monkeypatch.setenv("TIEBREAK_MIRROR", "s3://bucket/team")
    server = [program("rclone"), "serve", "s3", "--auth-key", "key,secret", bucket.parent]
    server += ["--addr", f"127.0.0.1:{port}", "--cache-dir", tmp_path / "cache", "--config", ""]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running(server, stderr=subprocess.DEVNULL):
        eventually(listening)
        yield bucket / "team"


@pytest.fixture
def lake(tmp_path, monkeypatch):
    with onelake(tmp_path) as server:
        account = {"STORAGE_ACCOUNT_NAME": "madeup", "STORAGE_ACCOUNT_KEY": "bWFkZSB1cA=="}
        sign_in(monkeypatch, "AZURE", server.server_port, **account)
        monkeypatch.setenv("TIEBREAK_MIRROR", "az://workspace/lake")
        server.mirror = tmp_path / "workspace" / "lake"
        yield server


def test_the_service_keeps_it_on_s3(home, workspace, s3, cli, monkeypatch):
    load(workspace, three_days())
    with service(home):
        eventually((s3 / "probe_phrases" / "_delta_log").exists)
    assert_mirrors(s3, workspace)

    assert holds(s3, "bo's words")
    assert cli("forget", "bo").code == cli("mirror").code == 0
    assert not holds(s3, "bo's words")
    assert set(map(str, files(s3))) == listed(s3)
    assert_mirrors(s3, workspace)

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    run = cli("mirror")
    assert (run.code, "TIEBREAK_MIRROR cannot be written" in run.err) == (1, True)


def test_where_deleting_fails_updates_go_on_and_the_forgotten_still_go(workspace, lake, cli):
    load(workspace, three_days())
    assert cli("mirror").code == 0
    briefly = {"delta.logRetentionDuration": "interval 0 seconds", "delta.checkpointInterval": "1"}
    DeltaTable(lake.mirror / "collisions").alter.set_table_properties(briefly)
    cli("forget", "bo")
    for first in (50, 60):
        ingest(workspace.store, said(0, "ada", first=first))
        run = cli("mirror")
        assert run.code == 1
        assert "is up to date, but its old files cannot be deleted" in run.err
        assert "400 Bad Request" in run.err
        assert not holds(lake.mirror, "bo's words")
        assert_mirrors(lake.mirror, workspace)


def test_a_bucket_that_keeps_old_versions_gets_nobodys_text_unasked(workspace, lake, cli):
    load(workspace, three_days())
    lake.put_headers = {"x-ms-version-id": "2026-05-11T12:00:00.0000000Z"}
    run = cli("mirror")
    assert (run.code, "keeps old versions" in run.err, files(lake.mirror)) == (1, True, set())
    assert cli("mirror", "--force").code == cli("mirror").code == 0
