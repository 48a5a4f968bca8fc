"""The shipper as a lasting process, and inside the service."""

import subprocess

from tests.shipper.parts import COLLISIONS, append, events, proxy, quarantined, stored
from tests.support import local
from tests.support.processes import command, environment, eventually, running


def test_it_follows_new_files_through_an_outage_and_stops_cleanly(tmp_path, home, api):
    root, log, answers = tmp_path / "not-yet", tmp_path / "log", [(503, {}, b"")]
    env = environment(home) | {"PYTHONPROFILEIMPORTTIME": "1"}
    with proxy(api, lambda _: answers[-1]) as server, log.open("wb") as output:
        args = command("ship", root, "--to", server.url)
        with running(args, env=env, stdout=subprocess.DEVNULL, stderr=output) as shipper:
            eventually(lambda: "(not there yet)" in log.read_text())
            file = append(root / COLLISIONS, events(1))
            eventually(lambda: len(server.seen) >= 2)
            append(file, b"oops\n" + events(2))
            file.rename(file.with_suffix(".jsonl.1"))
            append(file, events(3))
            answers.append(None)
            eventually(lambda: f"{file}.1:2: is not valid JSON" in log.read_text())
            eventually(lambda: stored(api.workspace.store) == ["r1", "r2", "r3"])
    assert shipper.returncode == 0
    assert log.read_text().count("answered 503") == 1
    imported = {line.rpartition("|")[2].strip() for line in log.read_text().splitlines()}
    assert "httpx" in imported
    assert not imported & {"polars", "fastapi", "pymongo", "google.protobuf"}


def test_the_service_watches_a_folder(root, home):
    file = append(root / COLLISIONS, events(1))
    with local.service(home, watch=root) as api:
        append(file, b"oops\n" + events(2))
        eventually(lambda: api.get("/v1/experiments/E1.2").json().get("events") == 2)
        [bad] = eventually(lambda: quarantined(api.workspace.store))
    assert (bad.source, bad.line) == (COLLISIONS, 2)
