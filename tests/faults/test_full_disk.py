"""A disk that really fills: a small tmpfs that only the service can see."""

import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.events import collision, jsonl
from tests.support.processes import eventually, need, program, service_process


def on_small_disk(folder):
    prefix = [program("unshare"), "--map-root-user", "--mount", "sh", "-c"]
    prefix += ['mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@"', folder]
    need(subprocess.run([*prefix, "true"]).returncode == 0, "user and mount namespaces")
    return prefix


def test_nothing_is_acknowledged_that_was_not_kept_and_the_service_recovers(home):
    home.mkdir()
    batches = [jsonl(collision(n, f"r{batch}-{n}") for n in range(200)) for batch in range(3)]

    def events():
        response = client.get("/v1/experiments")
        assert response.status_code == 200
        return sum(each["events"] for each in response.json()["experiments"])

    with service_process(home, prefix=on_small_disk(home)) as client:
        client.post("/v1/events", content=batches[0]).raise_for_status()
        eventually(lambda: events() == 200)
        filler = Path(f"/proc/{client.process.pid}/root{home}/filler")
        with filler.open("wb", buffering=0) as file, suppress(OSError):
            while file.write(bytes(4096)):
                pass

        for content in (batches[1], jsonl([collision(0, "r1-0")])):
            refused = client.post("/v1/events", content=content)
            assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
        assert "disk is full" in refused.json()["detail"]
        assert events() == 200

        filler.unlink()
        accepted = [client.post("/v1/events", content=each).json()["accepted"] for each in batches]
        assert accepted == [0, 200, 200]
        eventually(lambda: events() == 600)
