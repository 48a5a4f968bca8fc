"""Real processes on loopback: the command line, the service and MongoDB."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
import pymongo
import pytest


def need(found, what):
    """Skips where something optional is absent, but fails in CI, which installs it all."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def program(name):
    return need(shutil.which(name), f"{name} on PATH")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def client_of(port):
    # It speaks plain HTTP, and loading certificates would take longer than most tests.
    return httpx.Client(
        base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False, verify=False
    )


def eventually(check, seconds=60):
    """Polls until `check` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} seconds"
        time.sleep(0.05)
    return result


def environment(home, **settings):
    """`store="…"` becomes TIEBREAK_STORE, and so on."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("TIEBREAK_")}
    settings = {"home": home} | settings
    return inherited | {f"TIEBREAK_{key.upper()}": str(value) for key, value in settings.items()}


def command(*args):
    return [sys.executable, "-m", "tiebreak", *map(str, args)]


def run_tiebreak(home, *args, **settings):
    env = environment(home, **settings)
    return subprocess.run(command(*args), env=env, capture_output=True, text=True, timeout=120)


def tiebreak_json(home, *args, **settings):
    done = run_tiebreak(home, *args, "--json", **settings)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextmanager
def running(args, **options):
    process = subprocess.Popen(list(map(str, args)), **options)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        process.kill()
        process.wait()


@contextmanager
def service_process(home, *args, port=None, prefix=(), **settings):
    """`tiebreak serve` in its own process. Gives an HTTP client, with `.process` and `.log`."""
    port = port or free_port()
    home.mkdir(parents=True, exist_ok=True)
    log = home / f"service-{port}.log"
    env = environment(home, **{"refresh_seconds": 0.2} | settings)
    with (
        log.open("ab") as output,
        running(
            [*prefix, *command("serve", "--port", port, *args)],
            env=env,
            stdout=output,
            stderr=output,
        ) as process,
        client_of(port) as client,
    ):
        client.process, client.log = process, log
        eventually(lambda: _answers(client))
        yield client


def _answers(client):
    assert client.process.poll() is None, client.log.read_text()
    with suppress(httpx.TransportError):
        return client.get("/healthz").status_code == 200


@contextmanager
def mongod(folder, *args, port=None, cache_gb=0.25):
    """Gives the process, with its `.port` and `.url`."""
    port = port or free_port()
    folder.mkdir(parents=True, exist_ok=True)
    options = ["--dbpath", folder, "--port", port, "--bind_ip", "127.0.0.1", "--nounixsocket"]
    options += ["--logpath", folder / "log", "--logappend", "--wiredTigerCacheSizeGB", cache_gb]
    with running([program("mongod"), *options, *args], stdout=subprocess.DEVNULL) as process:
        process.port, process.url = port, f"mongodb://127.0.0.1:{port}"
        with pymongo.MongoClient(
            process.url, directConnection=True, heartbeatFrequencyMS=500
        ) as client:
            client.admin.command("ping")
        yield process
