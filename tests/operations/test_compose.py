"""What Docker Compose makes of the compose file and `.env`. `.ci/deploy` runs the result."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.processes import program


@pytest.fixture
def compose(tmp_path, monkeypatch):
    def config(*lines):
        (tmp_path / ".env").write_text("\n".join(lines))
        command = [program("docker-compose"), "config", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    shutil.copy(Path(__file__).parents[2] / "docker-compose.yml", tmp_path)
    monkeypatch.delenv("MONGO_PASSWORD", raising=False)
    return config


def test_mongodb_does_not_start_without_a_password(compose):
    refused = compose()
    assert refused.returncode != 0
    assert "MONGO_PASSWORD" in refused.stderr


@pytest.mark.parametrize(
    ("publish_at", "published"), [("", "127.0.0.1:9000"), ("0.0.0.0:80", "0.0.0.0:80")]
)
def test_a_store_and_a_port_in_the_env_file_are_honoured(compose, publish_at, published):
    store = "mongodb://db.example/mine"
    settings = [f"TIEBREAK_STORE={store}", "TIEBREAK_PORT=9000", "TIEBREAK_HOME=/elsewhere"]
    done = compose("MONGO_PASSWORD=made0up", f"PUBLISH_AT={publish_at}", *settings)
    service = json.loads(done.stdout)["services"]["tiebreak"]
    variables, (port,) = service["environment"], service["ports"]
    assert (variables["TIEBREAK_STORE"], variables["TIEBREAK_HOME"]) == (store, "/data")
    assert (variables["TIEBREAK_PORT"], port["target"]) == ("9000", 9000)
    assert f"{port['host_ip']}:{port['published']}" == published
