"""Heavy jobs run in processes of their own."""

import json
import os
import signal
import socket
from pathlib import Path

from analytics.verdicts.decisions import record_decision
from tests.support.events import collision, jsonl
from tests.support.processes import eventually, need, service_process


def other_end(connection):
    """The other end of a connection on loopback, as its process lists it."""
    need(Path("/proc/net/tcp").exists(), "Linux")
    ends = [f"{end[1]:04X}" for end in (connection.getpeername(), connection.getsockname())]
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
    return next(f"socket:[{row[9]}]" for row in rows if [row[1][-4:], row[2][-4:]] == ends)


def child_with(parent, descriptor):
    tasks = Path(f"/proc/{parent}/task").glob("*/children")
    children = " ".join(each.read_text() for each in tasks).split()
    held = ((pid, each) for pid in children for each in Path(f"/proc/{pid}/fd").iterdir())
    return next(int(pid) for pid, each in held if each.resolve().name == descriptor)


def test_a_job_that_is_killed_shows_as_failed_while_ingest_and_other_jobs_go_on(home, workspace):
    record_decision(workspace.store, workspace.plan, "E1.2", "veto", author="o", note="No")
    with socket.create_server(("127.0.0.1", 0)) as hook:
        hook.settimeout(120)
        url = f"http://127.0.0.1:{hook.getsockname()[1]}"
        with service_process(home, webhook_url=url) as api:

            def failures():
                return {job["name"]: job["failure"] for job in api.get("/v1/jobs").json()["jobs"]}

            with hook.accept()[0] as posting:
                os.kill(child_with(api.process.pid, other_end(posting)), signal.SIGKILL)
            assert "its process died" in eventually(lambda: failures().get("webhook"))
            assert api.post("/v1/events", content=jsonl([collision()])).json()["accepted"] == 1

            with hook.accept()[0] as again:
                assert again.recv(4).startswith(b"POST")
                again.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
                eventually(lambda: failures()["webhook"] is None)
            assert eventually(lambda: api.get("/v1/reports").json()["reports"], 120)
            aborted = 'tiebreak_experiment_verdict{experiment="E1.2",verdict="abort"} 1.0'
            eventually(lambda: aborted in api.get("/metrics").text)
    logged = [json.loads(line) for line in api.log.read_text().splitlines() if line[0] == "{"]
    assert {each["job"] for each in logged if each["message"] == "job failed"} == {"webhook"}
